// The page's files. The build writes them beside the program's chunks, so every kind of install includes them.

/** The names that the build gives them. None ends in `.js`, which the runtime would take for its own code. */
export const ASSET_FILES = { script: "console-script.txt", style: "console-style.txt" };

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="8" \
fill="#4f46e5"/><path d="M11 7v18M21 7v18M7 16h18" stroke="#fff" stroke-width="3" stroke-linecap="round"/></svg>`;

const PAGE = `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark"><title>Heddle</title>
<link rel="icon" href="/icon.svg"><link rel="stylesheet" href="/console.css">
<script type="module" src="/console.js"></script>
<body><noscript>The console needs JavaScript. In a terminal, use heddle gate review.</noscript></body></html>`;

/** Returns every file that the console serves, by its URL path. */
export function loadAssets(): Map<string, { type: string; text: string }> {
  const built = (name: string): string => Deno.readTextFileSync(new URL(name, import.meta.url));
  return new Map([
    ["/", { type: "text/html", text: PAGE }],
    ["/icon.svg", { type: "image/svg+xml", text: ICON }],
    ["/console.js", { type: "text/javascript", text: built(ASSET_FILES.script) }],
    ["/console.css", { type: "text/css", text: built(ASSET_FILES.style) }],
  ]);
}
