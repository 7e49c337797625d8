// Writes docs/commands.md from the definitions that `--help` prints.
import { describeCommand } from "../cmd/describe_command.ts";
import { describeGroup } from "../cmd/describe_group.ts";
import { findRoute } from "../cmd/dispatch.ts";

/** The text of the command reference. */
export async function commandReference(): Promise<string> {
  const intro = "# Commands\n\nThis page is what `--help` prints for each command. `deno task docs` generates it.\n";
  return [intro, ...await Array.fromAsync(sections([]))].join("\n");
}

async function* sections(words: string[]): AsyncGenerator<string> {
  const route = findRoute("heddle", words);
  const { target, path } = route;
  const section = (help: string): string => `## ${path.join(" ")}\n\n\`\`\`text\n${help}\n\`\`\`\n`;
  if (typeof target === "function") return yield section(describeCommand(route, (await target()).default));
  yield section(target.own ? describeCommand(route, (await target.own()).default) : await describeGroup(path, target));
  for (const word of Object.keys(target.commands)) yield* sections([...words, word]);
}

if (import.meta.main) {
  await Deno.writeTextFile(new URL("../docs/commands.md", import.meta.url), await commandReference());
}
