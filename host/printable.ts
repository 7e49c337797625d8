// Escapes characters that could hide text or control a terminal. A browser uses this module too, so it imports nothing.

const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Cs}\u2028\u2029]/gu;

/** Escapes control, direction and invisible characters as `\uXXXX`, so that text cannot control a terminal. */
export function printable(text: string): string {
  if (!/[^ -~]/.test(text)) return text;
  return text.replace(UNPRINTABLE, (found) => found.split("").map(escapeUnit).join(""));
}

/** Further characters that print as nothing or look like a plain space. */
const UNSEEN = /[\p{Default_Ignorable_Code_Point}\u2800]|[^\P{Zs} ]/gu;

/** As {@link printable}, but also escapes blank-looking characters. Use it for text that a person approves. */
export function visible(text: string): string {
  return printable(text).replace(UNSEEN, (found) => found.split("").map(escapeUnit).join(""));
}

/** Escapes one UTF-16 code unit as `\uXXXX`. */
export function escapeUnit(unit: string): string {
  return `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
}
