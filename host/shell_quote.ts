/** Quotes a word, if needed, so that a shell reads it literally. */
export function shellQuote(word: string): string {
  return /^[\w./:@-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`;
}
