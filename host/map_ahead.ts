/** Maps items in order, with up to `width` of them under way at once. */
export async function* mapAhead<T, R>(
  items: Iterable<T> | AsyncIterable<T>,
  width: number,
  map: (item: T) => Promise<R>,
): AsyncGenerator<R> {
  const started: Promise<R>[] = [];
  try {
    for await (const item of items) {
      const result = map(item);
      // A failure is thrown when its turn comes, and must not count as unhandled before then.
      result.catch(() => {});
      if (started.push(result) >= width) yield* started.splice(0, 1);
    }
    while (started.length > 0) yield* started.splice(0, 1);
  } finally {
    await Promise.allSettled(started);
  }
}
