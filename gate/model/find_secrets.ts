// Finds the secrets in a text, which may be a shell line. Every pattern takes time in proportion to the text.

/** The start of a secret in a text, and the offset after its end. */
export type Span = readonly [from: number, to: number];

/** Matches the end of a secret's name. `max_tokens` and `password_file` do not match. */
const NAME = "(?:pass(?:word|wd|phrase)|(?<![a-z])pass|[_-]pwd|secret|token|credentials?|authorization|cookie|" +
  "(?:api|access|account|private|secret|signing|encryption|master|license|auth)[_-]?key(?:[_-]base)?)";
const SECRET_NAME = new RegExp(`${NAME}$|^(?:passwords|secrets|pwd|auth)$`, "i");

const SIGNS_IN = "docker|podman|nerdctl|buildah|skopeo|helm|oras|crane|cosign|gh|glab|vault|wrangler|codex";
const SHELL = "(?:[\\w/]{0,20}/)?(?:ba|da|k|z)?sh";

/**
 * Matches the start of a command that reads a secret from its input. It must not match one that runs its input, such as
 * `mysql login` or `sudo -S sh`, or masking would hide what ran.
 */
const READS_SECRET = `(?:${
  [
    `(?:(?!${SHELL} )[^\\s;|&<#]{1,128} ){1,12}--(?:password-stdin|with-token)`,
    `(?:sudo |npx )?(?:${SIGNS_IN}) (?:(?:auth |registry )?login|secrets? (?:set|put|create))`,
    "(?:sudo )?(?:ch)?passwd",
    `sudo -S(?![^\\n;|&<#]{0,80}? (?:${SHELL}|su|su -|-[si]) {0,8}(?:[\\n;|&<#)]|$))`,
  ].join("|")
})(?![\\w.-])`;

/**
 * Patterns for the text just before a secret. `TOKEN= make` sets nothing, so a space after `=` counts only if there is
 * one before it too.
 */
const SECRET_PREFIXES = [
  new RegExp(`${NAME}(?:\\\\?["']\\]?)?(?:=(?!=)| {1,8}:?= {0,8}(?!=)|: {0,8}(?:str(?:ing)? = )?)`, "gi"),
  new RegExp(`(?:(?<![\\w-])--?[\\w-]{0,40}?${NAME}|aws_secret_access_key|_authToken) {1,8}(?!-)`, "gi"),
  /\b(?:password|identified by) {1,8}(?=')|[?&](?:key|sig|signature|x-amz-signature)=/gi,
  /\b(?:(?:mysql\w*|mariadb)\b[^\n;|&]{0,200}? -p|(?:sshpass|login|mongo\w*)\b[^\n;|&]{0,200}? -p {1,8})/g,
  new RegExp(
    `\\b(?:echo|printf) (?:-[ne]{1,2} |["']?%s(?:\\\\n)?["']? )?(?=[^\\n;|&]{1,512}\\| {0,8}${READS_SECRET})`,
    "g",
  ),
  new RegExp(`(?:^|[\\n;|&]|[ $]\\(|[ :]['"]) {0,8}${READS_SECRET}[^\\n;|&<]{0,200}<<< {0,8}`, "g"),
  /\bredis-cli\b[^\n;|&]{0,200}? -a {1,8}/g,
  /\bcurl\b[^\n;|&]{0,400}? (?:-u|--user|--proxy-user)[ =]{0,8}["']?[\w.@+-]{0,128}:/g,
];
const SCHEME = /(?:bearer|basic|token|digest|apikey) {1,8}/iy;

/** Secrets that are known by their form. Where a pattern has a group, that is the secret. */
const SECRET_FORMATS = [
  /:\/\/[^\s:/@'"]{0,256}:([^\s/'";&|<>]{1,512})@/dg,
  // A shell's operators can be part of a password only in a URL that is quoted or starts a line.
  /(?:^|["'])[\w+.:=-]{1,80}:\/\/[^\s:/@'"]{0,256}:([^\s/'"]{1,512})@/dgm,
  // A line of YAML, or a header by itself.
  new RegExp(`^[ \\t-]{0,40}[\\w.-]{0,60}?${NAME}: (?!bearer |basic )([^\\s"'{[][^\\n;&|<>]{0,512})$`, "dgim"),
  /^cookie: (.{1,4096})$/dgi,
  /\bbearer {1,8}([\w.~+/=-]{16,})/dgi,
  /\b(?:gh[pousr]_|github_pat_|glpat-|npm_(?![a-z]+_)|pypi-|hf_|sk-|[sr]k_(?:live|test)_|whsec_|xox[a-z]-|xapp-|AIza|ya29\.|hvs\.|dop_v1_|SG\.)[\w.-]{20,}/dg,
  /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|\bAGE-SECRET-KEY-\w+/dg,
  /hooks\.slack\.com\/services\/([\w/]+)/dg,
  // Only lines of base64 and a key's own headers count, so that a command after the first line stays visible.
  /PRIVATE KEY(?: BLOCK)?-----((?:(?:\s|\\[rn]){1,16}(?:(?:Proc-Type|DEK-Info|Version|Comment): [\w,.-]+|[\w+/=]{16,}|[\w+/=]+(?=(?:\s|\\[rn]){1,16}(?:-----END|=))))+)/dg,
];

/** A quick pre-check. Most texts contain none of these, and need no further search. */
const HINT =
  /pass|pwd|secret|token|cred|auth|cookie|key|identified|sig|bearer|:\/\/[^\s:/@'"]{0,256}:|mysql|mariadb|login|sudo|mongo|redis|curl|gh[pousr]_|_pat_|glpat|npm_|pypi-|hf_|[sr]k[-_]|whsec|xox|xapp|AIza|ya29|hvs\.|dop_|SG\.|A[KS]IA|eyJ|slack/i;
const BARE_WORD = /(?:[^\s"'`;&|<>()\\]|\\[^\s"'`])*/y;
const SUBSTITUTION = /\$[({]|`/;
const VARIABLE = /^\$[A-Z_][A-Z0-9_]*$/;
const MAX_QUOTED_CHARS = 4096;

/** Whether a field, a variable or a flag with this name contains a secret. */
export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name);
}

/**
 * Finds the secrets in a text, in order of position. Only literal text counts, because masking a substitution could
 * hide a command.
 */
export function findSecrets(text: string): Span[] {
  if (!HINT.test(text)) return [];
  const spans: Span[] = [];
  for (const form of SECRET_FORMATS) {
    for (const { indices } of text.matchAll(form)) {
      const span = indices?.[1] ?? indices?.[0];
      if (span !== undefined) spans.push(...literalsIn(text, span));
    }
  }
  const starts = SECRET_PREFIXES.flatMap((lead) =>
    Array.from(text.matchAll(lead), (found) => found.index + found[0].length)
  );
  const quotes = new Quotes(text);
  let done = 0;
  for (const start of starts.sort((one, other) => one - other)) {
    if (start < done) continue;
    const found = secretAt(text, start, quotes);
    spans.push(...found);
    done = found[0]?.[1] ?? done;
  }
  return spans.sort(([one], [other]) => one - other);
}

/** The literal parts of the word that starts at an offset. */
function secretAt(text: string, start: number, quotes: Quotes): Span[] {
  if (text.startsWith("$'", start)) start++;
  const quote = quoteAt(text, start);
  let from = start + quote.length;
  from = endOf(SCHEME, text, from) ?? from;
  const { inText, inLine } = quotes.openAt(start);
  if (quote !== "") {
    const to = closingQuote(text, from, quote);
    const value = text.slice(from, to);
    // In `echo "token=" ; rm x ; echo ""` the quote after `=` closes a string, and does not open a value. But a stray
    // apostrophe on an earlier line can make an opening quote look like a closing one.
    const isOpening = !inText.includes(quote) || (!inLine.includes(quote) && !/^\s|[;&|\n]/.test(value));
    if (to !== undefined && isOpening) {
      return quote === "'" && inText.length === 0 ? [[from, to]] : literalsIn(text, [from, to]);
    }
  }
  // A header's value, such as a list of cookies, lasts until its quote closes.
  const isHeader = quote === "" &&
    /["'](?:cookie|(?:proxy-)?authorization): *$/i.test(text.slice(Math.max(0, start - 32), start));
  const headerEnd = isHeader && inText.length === 1 ? closingQuote(text, from, inText[0] ?? "") : undefined;
  const to = headerEnd ?? endOf(BARE_WORD, text, from) ?? from;
  return literalsIn(text, [from, text.startsWith("$(", to - 1) ? to - 1 : to]);
}

/** Returns the literal parts of a span: the text before its first substitution, and after its last. */
function literalsIn(text: string, [from, to]: Span): Span[] {
  const value = text.slice(from, to);
  if (VARIABLE.test(value) || /^[{[]$/.test(value)) return [];
  const first = value.search(SUBSTITUTION);
  const last = Math.max(...[")", "}", "`"].map((closer) => value.lastIndexOf(closer)));
  const spans: Span[] = first === -1 ? [[from, to]] : [[from, from + first]];
  // With more than one opener, or a quote, the last closer may not be the end of the substitution.
  const isClosed = first !== -1 && last > first && !/[\s;&|]/.test(value.slice(last));
  if (isClosed) spans.push([from + last + 1, to]);
  return spans.filter(([start, end]) => start < end);
}

function quoteAt(text: string, at: number): string {
  return ['"', "'", '\\"'].find((quote) => text.startsWith(quote, at)) ?? "";
}

function closingQuote(text: string, from: number, quote: string): number | undefined {
  for (let at = from; at < Math.min(text.length, from + MAX_QUOTED_CHARS); at++) {
    if (text.startsWith(quote, at)) return at;
    if (text[at] === "\\" && quote !== "'") at++;
  }
  return undefined;
}

function endOf(sticky: RegExp, text: string, from: number): number | undefined {
  sticky.lastIndex = from;
  return sticky.test(text) ? sticky.lastIndex : undefined;
}

/** Tracks which quotes are open along a text. They nest, since a quoted text may be a script itself. */
class Quotes {
  readonly #text: string;
  readonly #open = { inText: [] as string[], inLine: [] as string[] };
  #at = 0;

  constructor(text: string) {
    this.#text = text;
  }

  /**
   * Returns the quotes that are open at an offset, counted both from the start of the text and from the start of the
   * line. Offsets must not decrease from one call to the next.
   */
  openAt(offset: number): { inText: readonly string[]; inLine: readonly string[] } {
    for (; this.#at < offset; this.#at++) {
      const unit = this.#text[this.#at];
      if (unit === "\n") this.#open.inLine.length = 0;
      if (unit !== '"' && unit !== "'" && unit !== "\\") continue;
      const quote = quoteAt(this.#text, this.#at);
      if (unit === "\\" && this.#open.inText[0] !== "'" || quote.length > 1) this.#at++;
      for (const open of quote === "" ? [] : Object.values(this.#open)) {
        if (open.includes(quote)) open.length = open.indexOf(quote);
        else open.push(quote);
      }
    }
    return this.#open;
  }
}
