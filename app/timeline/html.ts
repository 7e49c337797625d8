// All text reaches the incident page through this module, which escapes whatever is not already markup.
import { printable } from "../../host/output.ts";

/** Text that is known to be markup. */
export class Markup {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** A value that can be inserted in a template. `undefined` and `false` insert nothing. */
export type Part = Markup | string | number | undefined | false | readonly Part[];

/**
 * A template tag that escapes each part for an element or a quoted attribute, and makes invisible characters visible.
 */
export function markup(literals: TemplateStringsArray, ...parts: Part[]): Markup {
  return new Markup(literals.reduce((text, literal, at) => text + textOf(parts[at - 1]) + literal));
}

function textOf(part: Part): string {
  if (part === undefined || part === false) return "";
  if (part instanceof Markup) return part.text;
  if (typeof part === "object") return part.map(textOf).join("");
  return printable(String(part)).replace(/[&<>"']/g, (found) => `&#${found.charCodeAt(0)};`);
}
