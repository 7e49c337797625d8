import { printable } from "../../host/output.ts";
import type { Rows } from "../../quipu/graph.ts";

/** One long value, such as a whole record, must not push every row's later columns off the screen. */
const MAX_PADDED_CHARS = 80;

function toCells({ variables, rows }: Rows, spell: (value: string | number | boolean) => string): string[][] {
  const cells = rows.map((row) => variables.map((name) => spell(Object.hasOwn(row, name) ? row[name] ?? "" : "")));
  return [variables, ...cells];
}

/** Formats a heading and rows in aligned columns. */
export function tableLines(answer: Rows): string[] {
  const cells = toCells(answer, (value) => printable(String(value)));
  const widths = answer.variables.map((_, column) =>
    Math.min(MAX_PADDED_CHARS, cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0))
  );
  return cells.map((row) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ").trimEnd());
}

/** Formats a heading and rows as CSV. Text that a spreadsheet would run as a formula gets a `'` in front. */
export function csvLines(answer: Rows): string[] {
  return toCells(answer, (value) => {
    const isFormula = /^\s*[=+@-]/.test(String(value)) && Number.isNaN(Number(value));
    const cell = (isFormula ? "'" : "") + printable(String(value));
    return /[",;]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
  }).map((row) => row.join(","));
}
