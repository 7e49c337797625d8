/**
 * Returns a function that batches its calls, up to `limit` at a time, into one call of `send`. Calls that arrive while
 * `send` is running go into the next batch, so no result is older than the call that asked for it.
 */
export function gathered<In, Out>(send: (items: In[]) => Promise<Out[]>, limit: number): (item: In) => Promise<Out> {
  const waiting: (PromiseWithResolvers<Out> & { item: In })[] = [];
  let isBusy = false;
  async function drain(): Promise<void> {
    for (let batch; (batch = waiting.splice(0, limit)).length > 0;) {
      try {
        for (const [at, answer] of (await send(batch.map(({ item }) => item))).entries()) batch[at]?.resolve(answer);
      } catch (error) {
        for (const { reject } of batch) reject(error);
      }
    }
    isBusy = false;
  }
  return (item) => {
    const call = { item, ...Promise.withResolvers<Out>() };
    waiting.push(call);
    if (!isBusy) queueMicrotask(drain);
    isBusy = true;
    return call.promise;
  };
}
