import type { Group } from "./verb.ts";

/** The help of a program or a group: each verb under it, with one line. */
export async function describeGroup(path: readonly string[], group: Group): Promise<string> {
  const rows: [string, string][] = [];
  for (const [word, target] of Object.entries(group.verbs)) {
    rows.push([word, typeof target === "function" ? (await target()).default.brief : target.brief]);
  }
  if (path.length === 1) rows.push(["version", "Print the name and version"]);
  const width = Math.max(...rows.map(([word]) => word.length));
  const command = path.join(" ");
  return [
    path.length === 1 ? `The \`${command}\` CLI. ${group.brief}.` : `${group.brief}.`,
    "",
    "USAGE",
    `  ${command} VERB ...`,
    `  ${command} VERB --help`,
    "",
    "VERBS",
    ...rows.map(([word, brief]) => `  ${word.padEnd(width)}  ${brief}`),
  ].join("\n");
}
