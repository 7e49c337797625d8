// The console in a real Chromium, with a virtual authenticator. With SCREENSHOTS=DIR it also saves each screen there.
import assert from "node:assert/strict";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { parse } from "jsonc-parser";
import { openGate } from "../../app/open_gate.ts";
import { Stage } from "../../drills/stage.ts";
import { fillSample } from "../../examples/console/sample.ts";
import { lineReader, startConsole } from "../console/served.ts";
import { eventually, HEDDLE_BIN, ROOT } from "../sandbox.ts";

const DESKTOP = { width: 1280, height: 800 };
const PHONE = { width: 390, height: 800 };
const SCREENSHOTS = Deno.env.get("SCREENSHOTS");

/** Sample data, a console on it, and a browser. Use with `await using`. */
async function openConsole() {
  await using undo = new AsyncDisposableStack();
  const stage = undo.use(new Stage([HEDDLE_BIN], "heddle-test-"));
  await fillSample(stage);
  const gate = undo.use(await openGate({}, { env: (name) => stage.env[name] }));
  const served = await startConsole(stage);
  let isRunning = true;
  async function stop() {
    if (isRunning) served.child.kill();
    isRunning = false;
    return (await served.child.status).code;
  }
  undo.defer(stop);
  const browser = undo.use(await chromium.launch({ executablePath: Deno.env.get("CHROMIUM") ?? "/usr/bin/chromium" }));
  const complaints = [];

  /** A browser of one's own, with an authenticator that verifies its user. */
  async function newPerson() {
    const page = await browser.newPage({ viewport: DESKTOP });
    page.setDefaultTimeout(15_000);
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("console", (line) => /Security Policy|Trusted/.test(line.text()) && complaints.push(line.text()));
    page.on("request", (sent) => sent.url().startsWith(served.origin) || complaints.push(`loaded ${sent.url()}`));
    const devtools = await page.context().newCDPSession(page);
    await devtools.send("WebAuthn.enable");
    const able = { hasResidentKey: true, hasUserVerification: true, isUserVerified: true };
    await devtools.send("WebAuthn.addVirtualAuthenticator", {
      options: { protocol: "ctap2", transport: "internal", ...able },
    });
    return page;
  }
  const parts = undo.move();
  return { ...served, stage, gate, stop, newPerson, complaints, [Symbol.asyncDispose]: () => parts.disposeAsync() };
}

const press = (page, name) =>
  page.getByRole("button", { name, exact: true }).and(page.locator(":not([aria-disabled=true])")).click();
const sees = (page, text) => page.getByText(text).filter({ visible: true }).first().waitFor();

/** Checks the screen with axe, and for sideways scrolling, at both widths and in both colour schemes. */
async function checkScreen(page, name) {
  await page.locator(".skeleton, [aria-disabled=true]").first().waitFor({ state: "detached" });
  if (!await page.evaluate("'axe' in window")) await page.evaluate(axe.source);
  for (const [viewport, colorScheme] of [[DESKTOP, "light"], [DESKTOP, "dark"], [PHONE, "dark"], [PHONE, "light"]]) {
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    const label = `${name}-${viewport.width}-${colorScheme}`;
    if (SCREENSHOTS) await page.screenshot({ path: `${SCREENSHOTS}/${label}.png` });
    const { violations } = await page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })");
    assert.deepEqual(
      violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
      [],
      label,
    );
    const isWide =
      "[...document.querySelectorAll('html, .page, .list, .detail')].some((e) => e.scrollWidth > e.clientWidth)";
    assert.equal(await page.evaluate(isWide), false, `${label} scrolls sideways`);
  }
  await page.setViewportSize(DESKTOP);
}

Deno.test("the operator's console", async (t) => {
  await using c = await openConsole();
  const page = await c.newPerson();
  const refund = (args) => c.gate.admit({ agentId: "support", tool: "refund", arguments: args, tracked: true });
  const visit = (path) => page.goto(`${c.origin}/#/${path}`);

  await t.step("the link signs in, and the oldest review opens as a diff", async () => {
    await page.goto(c.link);
    assert.match(await page.locator(".diff .removed").innerText(), /cents > order.totalCents/);
    await checkScreen(page, "edit");
  });

  await t.step("j moves to the next review, which says what it would do", async () => {
    await page.keyboard.press("j");
    await sees(page, "destroys infrastructure");
    await checkScreen(page, "command");
  });

  await t.step("a step shows its run's fields and diagram", async () => {
    await page.getByRole("link", { name: "Step promote" }).click();
    await sees(page, "1.42.0");
    assert.equal(await page.locator(".diagram .current .state").textContent(), "tested");
    await checkScreen(page, "step");
  });

  await t.step("a new review arrives without taking the open one's place, and its text stays text", async () => {
    await refund({ cents: 9000, note: "<img src=x onerror=alert(1)>\u202e" });
    const row = page.getByRole("link", { name: "<img src=x" });
    await row.waitFor();
    await sees(page, "take a workflow step");
    await row.click();
    await page.locator(".values").getByText("<img src=x onerror=alert(1)>\\u202e").waitFor();
  });

  await t.step("a denial from the keyboard reaches the agent with its reason", async () => {
    await page.goto(`${c.origin}/#/inbox/${(await refund({ cents: 9001 })).reviewId}`);
    await page.locator(".values").getByText("9001").waitFor();
    await page.locator("button.danger[aria-disabled=false]").waitFor();
    await page.getByLabel("Reason").pressSequentially("just ask Kim");
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await sees(page, "Denied refund");
    assert.match((await refund({ cents: 9001 })).reason, /just ask Kim/);
  });

  await t.step("an approval for a while covers repeats until it is revoked", async () => {
    await visit(`inbox/${(await refund({ cents: 9002 })).reviewId}`);
    await page.locator(".values").getByText("9002").waitFor();
    await page.getByLabel("How long").selectOption("For 1 hour");
    await press(page, "Approve");
    await sees(page, "Approved refund");
    for (const _ of [1, 2]) assert.equal((await refund({ cents: 9002 })).decision, "allow");
    await page.getByRole("link", { name: "repeats allowed" }).click();
    await press(page, "Revoke");
    await sees(page, "Denied refund");
    assert.equal((await refund({ cents: 9002 })).decision, "deny");
  });

  await t.step("a long file is shown whole", async () => {
    const content = Array.from({ length: 20_000 }, (_, at) => `line ${at}`).join("\n");
    const { reviewId } = await refund({ cents: 9003, file_path: "/srv/long.txt", content });
    await visit(`inbox/${reviewId}`);
    await page.waitForSelector(".diff", { state: "attached" });
    assert.equal(await page.evaluate("document.querySelectorAll('.diff .added').length"), 20_000);
  });

  await t.step("activity is filtered", async () => {
    await visit("activity?agent=support/triage&since=20m");
    await page.getByLabel("Show").selectOption("Denied or held");
    await eventually(async () =>
      (await page.locator(".events .badge").allInnerTexts()).join() === "denied,denied,denied"
    );
    await visit("activity?since=3m");
    await sees(page, "git diff --stat");
    await checkScreen(page, "activity");
    await page.getByLabel("Search").fill("nowhere to be found");
    await page.keyboard.press("Enter");
    await sees(page, "No event matches");
  });

  await t.step("runs say what they wait for", async () => {
    await visit("runs/release-42");
    await sees(page, "Waiting for a person to approve promote");
    await checkScreen(page, "runs");
  });

  await t.step("pause, resume and halt take one click, and kill asks first", async () => {
    const verdict = async () => (await c.gate.admit({ agentId: "support/triage", tool: "find_order" })).code ?? "allow";
    await visit("agents");
    await sees(page, "of $50.00");
    await checkScreen(page, "agents");
    const clicks = {
      "Pause support": "paused",
      "Resume support": "allow",
      "Halt all": "paused",
      "Lift the halt": "allow",
    };
    for (const [button, expected] of Object.entries(clicks)) {
      await press(page, button);
      await eventually(async () => await verdict() === expected);
    }
    await press(page, "Kill support");
    await checkScreen(page, "kill");
    assert.equal(await verdict(), "allow");
    await press(page, "Kill for good");
    await eventually(async () => await verdict() === "killed");
  });

  await t.step("an empty inbox says so, as does a lost connection", async () => {
    await c.stage.run("gate kill --agent coder");
    await sees(page, "killed");
    await page.locator(".count").waitFor({ state: "detached" });
    await visit("inbox");
    await sees(page, "Nothing is waiting");
    await checkScreen(page, "empty");
    assert.equal(await c.stop(), 0);
    await sees(page, "Disconnected");
    await checkScreen(page, "disconnected");
  });
  assert.deepEqual(c.complaints, []);
});

Deno.test("approvals by passkey", async (t) => {
  const policy = parse(Deno.readTextFileSync(`${ROOT}/examples/console/policy.jsonc`));
  await using c = await openConsole();
  const people = { ann: await c.newPerson(), bob: await c.newPerson() };
  const { ann, bob } = people;
  const approvers = {};
  const retry = (retries, delay) =>
    `export const gatewayRetry = {\n  retries: ${retries},\n  when: isTransient,\n  delayMs: (attempt) => ${delay},\n};`;
  const call = (path) => {
    const args = {
      file_path: `/srv/shop/src/payments/${path}`,
      old_string: retry(3, "500"),
      new_string: retry(5, "500 * 2 ** attempt"),
    };
    return c.gate.admit({ agentId: "coder", tool: "Edit", arguments: args, cwd: "/srv/shop", tracked: true });
  };
  async function signIn(name, page = people[name]) {
    await page.getByLabel("Your name").fill(name);
    await press(page, "Sign in with a passkey");
  }

  await t.step("an invitation enrols a passkey and prints its key", async () => {
    for (const [name, page] of Object.entries(people)) {
      const nextLine = lineReader(c.stage.spawn(`approver invite ${name}`));
      await page.goto(await nextLine());
      await sees(page, "You are invited");
      if (page === ann) await checkScreen(page, "invited");
      await press(page, "Create a passkey");
      Object.assign(approvers, JSON.parse(`{${await nextLine()}}`));
      await sees(page, approvers[name][0]);
    }
    await checkScreen(ann, "enrolled");
    await ann.reload();
    await sees(ann, "has been used");
  });

  await t.step("a passkey opens nothing until the policy lists it", async () => {
    await ann.goto(c.origin);
    await signIn("ann");
    await sees(ann, "does not list this key");
    await checkScreen(ann, "sign-in");
    Object.assign(policy.agents.coder.rules[1], { by: ["ann", "bob"], quorum: 2 });
    await c.stage.run(["gate", "apply", c.stage.write("policy.json", JSON.stringify({ ...policy, approvers }))]);
  });

  await t.step("a review's link leads through sign-in, and two signatures let the call run", async () => {
    const link = `${c.origin}/#/inbox/${(await call("retry.ts")).reviewId}`;
    await ann.goto(link);
    await signIn("ann");
    await ann.getByLabel("Reason").fill("Matches the gateway's advice");
    await press(ann, "Approve");
    await sees(ann, "It still needs bob");
    assert.equal((await call("retry.ts")).decision, "deny");

    await bob.goto(c.link);
    await sees(bob, "Operator");
    await bob.goto(link);
    await press(bob, "Sign in to approve");
    await signIn("bob");
    await bob.locator(".account").getByText("bob").waitFor();
    await sees(bob, "Matches the gateway's advice");
    await checkScreen(bob, "quorum");
    await press(bob, "Approve");
    await sees(bob, "Approved Edit");
    assert.equal((await call("retry.ts")).decision, "allow");
    assert.match(await c.stage.run("log --tool Edit"), /allowed.*approved by ann, bob/);
  });

  await t.step("the page signs what it shows, so a call that was shown wrongly is not approved", async () => {
    await ann.route("**/api/review", async (route) => {
      const { body } = await c.api(
        "review",
        route.request().postData(),
        await ann.evaluate("localStorage['heddle-session']"),
      );
      await route.fulfill({ body: JSON.stringify(body).replace("retries: 5", "retries: 4") });
    });
    await ann.goto(`${c.origin}/#/inbox/${(await call("limits.ts")).reviewId}`);
    await ann.locator(".headline").getByText("limits.ts").waitFor();
    await press(ann, "Approve");
    await sees(ann, "is for another call");
    await ann.unrouteAll();
  });

  await t.step("a step is approved", async () => {
    await c.stage.attempt("advance release-42 --step promote --agent coder");
    await ann.getByRole("link", { name: "Step promote" }).click();
    await sees(ann, "take a workflow step");
    await press(ann, "Approve");
    await sees(ann, "Approved the step");
    assert.match(await c.stage.run("advance release-42 --step promote --agent coder"), /-> approved/);
  });

  await t.step("an approver is offered pause, and no other control", async () => {
    await ann.goto(`${c.origin}/#/agents`);
    await press(ann, "Pause coder");
    assert.equal(await ann.getByRole("button", { name: /^(Kill|Resume|Halt)/ }).count(), 0);
  });

  await t.step("audit --keys verifies the browser's signatures, and reports a key that it was not given", async () => {
    const keys = JSON.parse(await c.stage.run("keys list --json"));
    const audit = (approvers) =>
      c.stage.attempt(["audit", "--keys", c.stage.write("keys.json", JSON.stringify({ ...keys, approvers }))]);
    const whole = await audit(approvers);
    assert.equal(whole.code, 0, whole.stdout + whole.stderr);
    assert.match(whole.stdout, /1 signed by bob, 2 signed by ann, 0 unsigned$[^]*^verified$/m);
    const partial = await audit({ ann: approvers.ann });
    assert.notEqual(partial.code, 0);
    assert.match(partial.stdout + partial.stderr, /bob/);
  });
  assert.deepEqual(c.complaints, []);
});
