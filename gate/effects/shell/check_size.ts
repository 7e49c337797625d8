/** The longest shell line that is parsed. */
export const MAX_LINE_CHARS = 1 << 18;

/** At worst the parser reads the whole line again for each substitution and here-document. */
const MAX_PARSE_WORK = 1 << 24;

/** Returns why a line is too large to parse, or undefined. The text completes "the line ...". */
export function whyTooLarge(line: string): string | undefined {
  if (line.length > MAX_LINE_CHARS) return `is longer than ${MAX_LINE_CHARS} characters`;
  const rereads = line.match(/[$<>]\(|\$\{|<</g)?.length ?? 0;
  return rereads * line.length > MAX_PARSE_WORK
    ? "has too many substitutions and here-documents for its length"
    : undefined;
}
