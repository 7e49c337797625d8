import type { Group } from "./command.ts";

/** Returns the help of a program or a group: one line for each command, under the group's headings. */
export async function describeGroup(path: readonly string[], group: Group): Promise<string> {
  const rows: [string, string][] = [];
  for (const [word, target] of Object.entries(group.commands)) {
    rows.push([word, typeof target === "function" ? (await target()).default.brief : target.brief]);
  }
  if (path.length === 1) rows.push(["version", "Print the name and version"]);
  const width = Math.max(...rows.map(([word]) => word.length));
  const command = path.join(" ");
  return [
    path.length === 1 ? `The \`${command}\` CLI. ${group.brief}.` : `${group.brief}.`,
    "",
    "USAGE",
    `  ${command} COMMAND ...`,
    `  ${command} COMMAND --help`,
    ...rows.flatMap(([word, brief], at) => {
      const heading = group.headings?.[word] ?? (at === 0 ? "COMMANDS" : undefined);
      return [...heading === undefined ? [] : ["", heading], `  ${word.padEnd(width)}  ${brief}`];
    }),
  ].join("\n");
}
