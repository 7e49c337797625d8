// The one way that text gets into the page: whatever is not already markup is escaped.
import { printable } from "../../host/output.ts";

/** Text that is known to be markup. */
export class Markup {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** What can stand in a template. `undefined` and `false` leave nothing. */
export type Part = Markup | string | number | undefined | false | readonly Part[];

/** A template whose parts stay text, in an element or in a quoted attribute, with invisible characters spelled out. */
export function markup(literals: TemplateStringsArray, ...parts: Part[]): Markup {
  return new Markup(literals.reduce((text, literal, at) => text + textOf(parts[at - 1]) + literal));
}

function textOf(part: Part): string {
  if (part === undefined || part === false) return "";
  if (part instanceof Markup) return part.text;
  if (typeof part === "object") return part.map(textOf).join("");
  return printable(String(part)).replace(/[&<>"']/g, (found) => `&#${found.charCodeAt(0)};`);
}
