// Text that cannot hide or steer anything. A browser uses this module too, so it imports nothing.

const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Cs}\u2028\u2029]/gu;

/** Spells out control, direction and invisible characters as `\uXXXX`, so that text cannot steer a terminal. */
export function printable(text: string): string {
  if (!/[^ -~]/.test(text)) return text;
  return text.replace(UNPRINTABLE, (found) => found.split("").map(escapeUnit).join(""));
}

/** What prints as nothing or as a plain space, beyond the characters that steer a terminal. */
const UNSEEN = /[\p{Default_Ignorable_Code_Point}\u2800]|[^\P{Zs} ]/gu;

/** As {@link printable}, for text that a person approves: no character can pass unseen. */
export function visible(text: string): string {
  return printable(text).replace(UNSEEN, (found) => found.split("").map(escapeUnit).join(""));
}

/** Spells one UTF-16 unit as `\uXXXX`. */
export function escapeUnit(unit: string): string {
  return `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
}
