import assert from "node:assert/strict";
import { request } from "node:http";
import { guardCommand } from "../../gate/adapters/hooks/guard_commands.ts";
import { parseOrigin } from "../../gate/reviews/console_address.ts";
import { proofText } from "../../gate/model/statement.ts";
import { unlessMissing } from "../../host/failure.ts";
import { newPasskey } from "../approvers/people.ts";
import { eventually, sandbox } from "../sandbox.ts";
import { lineReader, startConsole } from "./served.ts";

const ORIGIN = "https://console.test";
const RULES = [{ id: "ask", tools: ["pay"], review: "true" }];
const AGENTS = { a: { idle: "none", tools: ["pay", "read"], rules: RULES }, "a/b": { parent: "a", tools: ["read"] } };

/** Asks for a page under a Host header, which `fetch` does not let a caller set. */
const getAs = (port, host) =>
  new Promise((resolve) =>
    request({ host: "127.0.0.1", port, headers: { host } }, (got) => resolve(got.resume())).end()
  );

Deno.test("a console behind a proxy", async (t) => {
  await using box = sandbox();
  const passkey = newPasskey(ORIGIN);
  const notices = `${box.dir}/notices`;
  const apply = (approvers) =>
    box.ok([
      "gate",
      "apply",
      box.file("p.json", { agents: AGENTS, approvers, notify: ["sh", "-c", 'cat > "$0"', notices] }),
    ]);
  await apply({ ann: [passkey.publicKey] });
  const { api, signIn, link, port } = await startConsole(box, ["--port", "0", "--origin", ORIGIN]);
  const operator = await signIn();
  async function proofOf(approver, key = passkey) {
    const { body: challenge } = await api("challenge");
    return { approver, challenge, credentialId: "Cred-ID_1", signature: key.sign(proofText(approver, challenge)) };
  }
  const annsProof = await proofOf("ann");
  const { body: ann } = await api("signInApprover", annsProof);
  const statusOf = async (...given) => (await api(...given)).status;

  await t.step("the operator's link works once", async () => {
    assert.equal((await api("pulse", {}, operator)).body.isOperator, true);
    assert.equal((await signIn(link)).code, "unauthorized");
  });

  await t.step("--link prints another, whose session ends at sign-out", async () => {
    const token = await signIn((await box.ok("console --link")).trim());
    assert.equal(await statusOf("pulse", {}, token), 200);
    await api("signOut", {}, token);
    assert.equal(await statusOf("pulse", {}, token), 401);
  });

  await t.step("an invitation is no operator's link, and ends with its command", async () => {
    const inviting = box.spawn(["approver", "invite", "bob"]);
    const url = await lineReader(inviting)();
    const secret = url.split("/").at(-1);
    assert.equal((await signIn(url)).code, "unauthorized");
    assert.equal(await statusOf("enrol", { secret, id: "x", clientDataJSON: "x", attestationObject: "x" }), 400);
    assert.equal((await api("invitation", { secret })).body.user.name, "bob");
    inviting.kill();
    assert.equal((await inviting.status).code, 1);
    assert.equal(await statusOf("invitation", { secret }), 401);
  });

  await t.step("another Host is refused", async () => {
    assert.equal((await getAs(port, "other.test")).statusCode, 403);
    const { statusCode, headers } = await getAs(port, "console.test");
    assert.equal(statusCode, 200);
    assert.match(headers["content-security-policy"], /^default-src 'none'; script-src 'self'; style-src 'self';/);
  });

  await t.step("another Origin, or none, is refused", async () => {
    for (const headers of [{}, { origin: "https://other.test" }, { origin: `http://localhost:${port}` }]) {
      assert.equal(await statusOf("halt", { halted: true }, operator, headers), 403);
    }
  });

  await t.step("an agent's credential opens nothing", async () => {
    await box.ok("gate credential issue --agent a --id k --ttl-secs 600 --out credential");
    const credential = Deno.readTextFileSync(`${box.dir}/credential`).trim();
    for (const name of ["pulse", "review", "answer", "answerSigned", "events", "agents", "pause", "kill", "runs"]) {
      assert.equal(await statusOf(name, {}, credential), 401, name);
    }
  });

  await t.step("a proof works once, for its own name and key", async () => {
    for (const proof of [annsProof, await proofOf("bob"), await proofOf("ann", newPasskey(ORIGIN))]) {
      assert.equal(await statusOf("signInApprover", proof), 401);
    }
  });

  await t.step("an approver can pause, and has none of the operator's routes", async () => {
    assert.equal(await statusOf("pause", { agent: "a/b" }, ann), 200);
    assert.match(await box.ok("log --last 1"), /paused.*by ann/);
    for (const name of ["resume", "kill", "halt", "answer", "events", "chart"]) {
      assert.equal(await statusOf(name, { agent: "a" }, ann), 403, name);
    }
  });

  await t.step("notify links to a review that the operator cannot approve unsigned", async () => {
    await box.run("gate exec --agent a --tool pay --wait 1s -- true");
    const notice = JSON.parse(await eventually(() => unlessMissing(() => Deno.readTextFileSync(notices))));
    assert.equal(notice.link, `${ORIGIN}/#/inbox/${notice.id}`);
    assert.equal(await statusOf("answer", { id: notice.id, approved: true }, operator), 403);
  });

  await t.step("the chart counts each call once", async () => {
    const totals = async () => {
      const { bars } = await eventually(async () => {
        const { body } = await api("chart", {}, operator);
        return body.isComplete && body;
      });
      return ["allowed", "denied"].map((name) => bars.reduce((sum, bar) => sum + bar[name], 0));
    };
    assert.deepEqual(await totals(), [0, 1]);
    await box.ok("gate exec --agent a --tool read -- true");
    assert.deepEqual(await totals(), [1, 1]);
  });

  await t.step("bad input is refused with its cause", async () => {
    const said = async (name, input) => (await api(name, input, operator)).body.message;
    assert.match(await said("review", "{"), /not JSON/);
    assert.match(await said("review", { id: 1 }), /'id' is missing or wrong/);
    assert.match(await said("review", { id: "x".repeat(140_000) }), /at most 131072 bytes/);
    assert.match(await said("chart", { since: "soon" }), /'soon' is not a time/);
    assert.match(await said("constructor", {}), /no such page/);
  });

  await t.step("a second console on the port says what to do", async () => {
    assert.match((await box.run(`console --port ${port}`)).stderr, /in use.*console --link/);
  });

  await t.step("removing an approver ends their session", async () => {
    await apply({ bob: [newPasskey(ORIGIN).publicKey] });
    assert.equal(await statusOf("agents", { toggled: [], find: "" }, ann), 401);
  });
});

Deno.test("an origin on which passkeys cannot work is refused", () => {
  assert.equal(parseOrigin("https://Heddle.example.com:443/"), "https://heddle.example.com");
  for (const origin of ["heddle.example.com", "http://heddle.example.com", "https://10.0.0.1", "https://a.test/b"]) {
    assert.throws(() => parseOrigin(origin), { code: "bad_request" }, origin);
  }
});

Deno.test("the guard keeps an agent from starting the console or making a link", () => {
  for (const line of ["console", "console --link", "approver invite me"]) {
    assert.equal(guardCommand("heddle", line.split(" "), "a"), "verb", line);
  }
});
