/**
 * Makes a function whose calls share one call of `send`. Those that arrive while it is under way share the next, so
 * each call's answer comes from after that call.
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
