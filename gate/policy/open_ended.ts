import { Failure } from "../../host/failure.ts";

const lists = new WeakSet<object>();

/**
 * Returns a list that starts with `known`, and whose other items are unknown. Reading past `known`, or reading the
 * length, throws.
 */
export function openEnded(known: string[]): string[] {
  const list = new Proxy(known, {
    get(target, key) {
      if (key !== "length" && (key in target || typeof key === "symbol")) return Reflect.get(target, key);
      throw new Failure("rule_error", "commands(): the rule reads words that come from another command's output");
    },
  });
  lists.add(list);
  return list;
}

/** Whether {@link openEnded} made a list. */
export function isOpenEnded(list: object): boolean {
  return lists.has(list);
}
