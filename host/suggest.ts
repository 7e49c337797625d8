const MAX_EDITS = 2;
const MAX_WORD_CHARS = 64;

/** Returns `; did you mean 'x'?` for the known word that `typed` is probably a typo of, or an empty string. */
export function suggest(typed: string, known: Iterable<string>): string {
  if (typed.length > MAX_WORD_CHARS) return "";
  let best: string | undefined;
  const most = Math.min(MAX_EDITS, Math.floor(typed.length / 2));
  let fewest = Infinity;
  for (const word of known) {
    const [from, to] = [typed.toLowerCase(), word.toLowerCase()];
    // Swapping two letters is a likelier typo than any other two edits.
    const edits = editDistance(from, to) - ([...from].sort().join() === [...to].sort().join() ? 0.5 : 0);
    if (edits < fewest && Math.ceil(edits) <= most) [best, fewest] = [word, edits];
  }
  return best === undefined ? "" : `; did you mean '${best}'?`;
}

function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (let line = 0; line < from.length; line++) {
    const above = row;
    let left = line + 1;
    row = above.map((up, column) => {
      const diagonal = (above[column - 1] ?? Infinity) + Number(from[line] !== to[column - 1]);
      return left = column === 0 ? left : Math.min(left + 1, up + 1, diagonal);
    });
  }
  return row[to.length] ?? 0;
}
