// Follows each tutorial in an empty home, and compares what its commands print with what the page shows.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { capture } from "../../tools/project.ts";
import { eventually, ROOT, sandbox } from "../sandbox.ts";

const REVIEW_ID = /r-[0-9a-f]{12}/g;

/** Replaces what differs from one run to the next. */
function steady(text) {
  return text.replace(REVIEW_ID, "ID").replace(/\d{4}-\d\d-\d\d[ T][\d:]{8}( #\d+)?/g, "TIME").replace(/ +/g, " ")
    .trim();
}

/** A reader's terminal. It keeps its directory and HEDDLE_HOME between commands, and types the review id that it saw. */
function terminal(box) {
  box.bin();
  Deno.mkdirSync(`${box.dir}/work`);
  const env = { ...box.env, PATH: `${box.dir}/bin:${box.env.PATH}` };
  const shell = { cwd: `${box.dir}/work`, env, run };
  let reviewId;
  async function run(commands) {
    const script = `{ ${commands.replace(REVIEW_ID, reviewId)}\n} 2>&1; printf '\\0%s\\0%s' "$PWD" "$HEDDLE_HOME"`;
    const { stdout } = await capture(["sh", "-c", script], { cwd: shell.cwd, clearEnv: true, env });
    const [output, cwd, home] = stdout.split("\0");
    shell.cwd = cwd;
    if (home) env.HEDDLE_HOME = home;
    reviewId = output.match(REVIEW_ID)?.[0] ?? reviewId;
    return output;
  }
  return shell;
}

/** Does what a page says, in order. `agent` acts on each quoted prompt. In output, `…` stands for any text. */
async function follow(page, shell, agent) {
  const text = Deno.readTextFileSync(`${ROOT}/docs/${page}`);
  const steps = /^> (?<prompt>[^\n]+)|(?:as `(?<file>[^`]+)`:\n\n)?^```(?<language>\w+)\n(?<code>.*?)^```$/gms;
  for (const { groups: { prompt, file, language, code } } of text.matchAll(steps)) {
    if (prompt) await agent(prompt);
    else if (file) Deno.writeTextFileSync(`${shell.cwd}/${file}`, code);
    else if (language === "sh") await shell.run(`set -e\n${code}`);
    else if (language === "diff") {
      const [name, before, after] = code.split("\n");
      const path = name.replace("--- ~", shell.env.HOME);
      Deno.writeTextFileSync(path, Deno.readTextFileSync(path).replace(before.slice(1), after.slice(1)));
    } else {
      for (const [, command, shown] of code.matchAll(/^\$ (.*)\n((?:[^$].*\n)*)/gm)) {
        const printed = await shell.run(command);
        assert.match(steady(printed), new RegExp(`^${steady(shown).split("…").map(RegExp.escape).join(".*")}$`, "s"));
      }
    }
  }
}

Deno.test("the coding agent's tutorial prints what it shows", async () => {
  await using box = sandbox();
  const shell = terminal(box);
  await follow("tutorial-coding-agent.md", shell, async (prompt) => {
    const { hooks } = JSON.parse(Deno.readTextFileSync(`${box.dir}/.claude/settings.json`));
    for (const [, command] of prompt.matchAll(/`(.+?)`/g)) {
      box.file("event.json", {
        hook_event_name: "PreToolUse",
        session_id: "4f489336",
        permission_mode: "default",
        cwd: shell.cwd,
        tool_name: "Bash",
        tool_use_id: crypto.randomUUID(),
        tool_input: { command },
      });
      await shell.run(`export CLAUDE_CODE_ENTRYPOINT=cli; cat ~/event.json | ${hooks.PreToolUse[0].hooks[0].command}`);
    }
  });
});

Deno.test("the MCP tutorial prints what it shows", async () => {
  await using box = sandbox();
  const shell = terminal(box);
  // The same server, from the project's own dependencies.
  const server = `'${Deno.execPath()}' run -A --config '${ROOT}/deno.json' '${ROOT}/tests/mcp/reference_server.ts'`;
  Deno.chmodSync(box.file("bin/npx", `#!/bin/sh\nshift 2\nexec ${server} filesystem "$@"\n`), 0o755);
  const client = new Client({ name: "reader", version: "1" });
  let written;
  const run = shell.run;
  // A reader sees the write finish before reading the log.
  shell.run = async (command) => {
    if (command.startsWith("heddle log")) assert.ok(!(await written).isError);
    return await run(command);
  };
  try {
    await follow("tutorial-mcp.md", shell, async () => {
      const { command, args } = JSON.parse(Deno.readTextFileSync(`${shell.cwd}/.mcp.json`)).mcpServers.files;
      await client.connect(
        new StdioClientTransport({ command, args, cwd: shell.cwd, env: shell.env, stderr: "ignore" }),
      );
      await client.listTools();
      written = client.callTool({ name: "write_file", arguments: { path: "notes.txt", content: "Buy bread" } });
      await eventually(async () => (await run("heddle gate pending")).match(REVIEW_ID));
    });
  } finally {
    await client.close();
  }
  assert.equal(Deno.readTextFileSync(`${shell.cwd}/notes.txt`), "Buy bread");
});

Deno.test("the release tutorial prints what it shows", async () => {
  await using box = sandbox();
  await follow("tutorial-release.md", terminal(box));
});
