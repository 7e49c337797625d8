import { isFlag } from "./words.ts";

/** A command's arguments, split as getopt would split them. */
export interface Arguments {
  readonly operands: readonly string[];
  readonly values: readonly (readonly [flag: string, value: string])[];
}

/** How to read a program's flags. */
export interface Syntax {
  readonly takesValue: (flag: string) => boolean;
  /** How many operands may appear among the flags. From the next operand on, every word is an operand. */
  readonly among?: number;
}

/** Separates operands from flags and their values. Flags with no value are dropped. */
export function splitArguments(args: readonly string[], { takesValue, among = Infinity }: Syntax): Arguments {
  const operands: string[] = [];
  const values: [string, string][] = [];
  for (let at = 0; at < args.length; at++) {
    const word = args[at] ?? "";
    if (word === "--") return { operands: operands.concat(args.slice(at + 1)), values };
    if (!isFlag(word)) {
      if (operands.length >= among) return { operands: operands.concat(args.slice(at)), values };
      operands.push(word);
    } else if (word.startsWith("--") && word.includes("=")) {
      const cut = word.indexOf("=");
      values.push([word.slice(0, cut), word.slice(cut + 1)]);
    } else if (takesValue(word)) values.push([word, args[++at] ?? ""]);
    else if (word[1] !== "-") {
      const letters = /^-[a-z\d]{1,12}/i.exec(word)?.[0].slice(1).split("") ?? [];
      const found = letters.findIndex((letter) => takesValue(`-${letter}`));
      if (found >= 0) values.push([`-${letters[found]}`, word.slice(found + 2) || (args[++at] ?? "")]);
    }
  }
  return { operands, values };
}
