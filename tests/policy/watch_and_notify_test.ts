import assert from "node:assert/strict";
import { unlessMissing } from "../../host/failure.ts";
import { eventually, ROOT } from "../sandbox.ts";
import { policyBox, said } from "./policy_box.ts";

const AGENTS = { a: { tools: ["*"], rules: [{ id: "ask", tools: ["pay"], review: "true", reason: "Money" }] } };

const lacks = (program) => !new Deno.Command("sh", { args: ["-c", `command -v ${program}`] }).outputSync().success;

/** Gathers a child's output, and gives a function that reads it so far. */
function gather(child) {
  let text = "";
  const sink = new WritableStream({ write: (chunk) => void (text += chunk) });
  child.stdout.pipeThrough(new TextDecoderStream()).pipeTo(sink);
  return () => text;
}

Deno.test("watch follows new decisions, and not old ones", async () => {
  await using box = await policyBox(AGENTS);
  const { call } = await box.serve();
  await call("old");
  const output = gather(box.spawn(["gate", "watch"]));
  await eventually(async () => await call("read") && / a allowed +read\n/.test(output()));
  const { review_id } = await call("pay");
  await eventually(() => output().includes(` a held     pay (rule ask: Money; review ${review_id})\n`));
  assert.doesNotMatch(output(), /old/);
});

Deno.test("notify gets each new review once, and its failure changes no verdict", async () => {
  await using box = await policyBox();
  const log = `${box.dir}/notices`;
  await box.apply(AGENTS, { notify: ["sh", "-c", 'cat >> "$0"', log] });
  const { call } = await box.serve();
  for (const _ of [1, 2]) await call("pay", { text: "$(date)" });
  await box.run("gate check --agent a --tool pay");
  await eventually(() => unlessMissing(() => Deno.readTextFileSync(log))?.endsWith("\n"));
  assert.deepEqual([JSON.parse(Deno.readTextFileSync(log))], await box.json("pending"));

  for (const notify of [["false"], [`${box.dir}/absent`], ["sleep", "2"]]) {
    await box.apply(AGENTS, { notify });
    const args = { notify, more: "x".repeat(1 << 18) };
    const { code, review_id } = await call("pay", args);
    assert.equal(code, "needs_human");
    await box.gate("approve", review_id);
    assert.equal(said(await call("pay", args)), "allow");
  }
});

Deno.test(
  "the chat example posts a notice without the arguments",
  { ignore: lacks("jq") || lacks("curl") },
  async () => {
    const posted = Promise.withResolvers();
    await using chat = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
      posted.resolve(await request.json());
      return new Response("ok");
    });
    await using box = await policyBox();
    const url = box.file("url", `http://127.0.0.1:${chat.addr.port}/hook\n`);
    await box.apply(AGENTS, { notify: [`${ROOT}/examples/notify_chat.sh`, url] });
    const { review_id } = await (await box.serve()).call("pay", { to: "private" });
    const text = `a asks to call pay (ask). Look with \`heddle gate review\`, id ${review_id}.`;
    assert.deepEqual(await posted.promise, { text });
  },
);

Deno.test("notify outlives a process that ends with its verdict", async () => {
  await using box = await policyBox();
  const log = `${box.dir}/notices`;
  await box.apply(AGENTS, { notify: ["sh", "-c", 'sleep 1; cat > "$0"', log] });
  assert.match((await box.run("gate exec --agent a --tool pay -- true")).stderr, /needs_human/);
  await eventually(() => unlessMissing(() => Deno.readTextFileSync(log))?.endsWith("\n"));
  assert.deepEqual(JSON.parse(Deno.readTextFileSync(log)).arguments.argv, ["true"]);
});

const hasNoTerminal = Deno.build.os !== "linux" || lacks("script");

Deno.test(
  "review shows each whole call on a terminal, and takes one answer for each",
  { ignore: hasNoTerminal },
  async () => {
    await using box = await policyBox(AGENTS);
    const { call } = await box.serve();
    assert.match((await box.run("gate review", { input: "a\n" })).stderr, /needs a person at a terminal/);
    const args = { "to\u200b": "a\x1b[2J\r\x9b\u202eb\u00a0\ufe0f", long: `${"x".repeat(5000)}END` };
    const ids = [];
    for (const sent of [args, { n: 2 }, { n: 3 }]) ids.push((await call("pay", sent)).review_id);

    const child = new Deno.Command("script", {
      args: ["-qec", `'${box.bin()}' gate review`, "/dev/null"],
      ...{ env: box.env, clearEnv: true, stdin: "piped", stdout: "piped" },
    }).spawn();
    await using _ = child;
    const screen = gather(child);
    const keys = child.stdin.getWriter();
    const answer = async (prompt, line) => {
      await eventually(() => screen().includes(prompt));
      await keys.write(new TextEncoder().encode(line));
    };
    await answer(`${ids[0]} (pay, 1 of 3)`, "a\n");
    await answer(`${ids[1]} (pay, 1 of 2)`, "d Not today\n");
    await answer(`${ids[2]} (pay, 1 of 1)`, "s\n");
    await eventually(() => screen().includes("Waiting for calls"));
    const held = call("pay", { n: 4 }, { wait_secs: 120 });
    await answer(`${(await box.pending(2))[1].id} (pay`, "y\n");
    assert.equal(said(await held), "allow");
    await answer("", "q\n");
    assert.equal((await child.status).code, 0);

    assert.ok(screen().includes(String.raw`"to\u200b": "a\u001b[2J\r\u009b\u202eb\u00a0\ufe0f"`));
    assert.ok(screen().includes(args.long));
    assert.equal(said(await call("pay", args)), "allow");
    assert.match((await call("pay", { n: 2 })).reason, /Not today/);
    assert.equal((await call("pay", { n: 3 })).review_state, "pending");
  },
);
