/** Maps items with up to `width` calls in flight, and yields the results in order. */
export async function* mapAhead<T, R>(
  items: Iterable<T> | AsyncIterable<T>,
  width: number,
  map: (item: T) => Promise<R>,
): AsyncGenerator<R> {
  const started: Promise<R>[] = [];
  try {
    for await (const item of items) {
      const result = map(item);
      // A rejection is thrown when its result is yielded, and must not be reported as unhandled before then.
      result.catch(() => {});
      if (started.push(result) >= width) yield* started.splice(0, 1);
    }
    while (started.length > 0) yield* started.splice(0, 1);
  } finally {
    await Promise.allSettled(started);
  }
}
