// A gate in this process whose policy names approvers, and people who sign with key files or passkeys.
import { generateKeyPairSync, sign } from "node:crypto";
import { passkeyChallenge, reviewStatement, statementText } from "../../gate/model/statement.ts";
import { applyPolicy } from "../../gate/policy/apply_policy.ts";
import { parsePolicy } from "../../gate/policy/parse_policy.ts";
import { deskAt } from "../../gate/reviews/desk.ts";
import { importSigningKey, privateKeyPem } from "../../seal/ed25519.ts";
import { formatAssertion, formatPasskey } from "../../seal/passkey.ts";
import { testGate } from "../gate/test_gate.ts";

export const newKey = () => importSigningKey(privateKeyPem(), "a test key");

const base64url = (bytes) => Uint8Array.from(bytes).toBase64({ alphabet: "base64url", omitPadding: true });
const [USER_PRESENT, USER_VERIFIED] = [1, 4];

/** A P-256 authenticator in software, with the interface of a signing key. `sign` can be told to misbehave. */
export function newPasskey(home = "https://console.test") {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const { x, y } = publicKey.export({ format: "jwk" });
  const [xBytes, yBytes] = [x, y].map((part) => Uint8Array.fromBase64(part, { alphabet: "base64url" }));
  // The CBOR of {kty: EC2, alg: ES256, crv: P-256, x, y}.
  const cose = [...Uint8Array.fromHex("a5010203262001215820"), ...xBytes, 0x22, 0x58, 0x20, ...yBytes];
  return {
    publicKey: formatPasskey({ id: "Cred-ID_1", publicKey: base64url(cose), origin: home }),
    sign(text, { origin = home, isVerified = true } = {}) {
      const client = JSON.stringify({ type: "webauthn.get", challenge: base64url(passkeyChallenge(text)), origin });
      const flags = USER_PRESENT | (isVerified ? USER_VERIFIED : 0);
      const data = [...passkeyChallenge(new URL(home).hostname), flags, 0, 0, 0, 0];
      return formatAssertion({
        authenticatorData: base64url(data),
        clientDataJSON: base64url(new TextEncoder().encode(client)),
        signature: base64url(sign("sha256", Uint8Array.from([...data, ...passkeyChallenge(client)]), privateKey)),
      });
    },
  };
}

export const ASK = { id: "ask", tools: ["pay"], review: "true" };
export const TWO = { ...ASK, by: ["ann", "bob", "cy"], quorum: 2 };

/** Agent `a` has `rules`. Ann has a second key, `ann2`, and Cy has a passkey. Use with `await using`. */
export async function approversGate(rules = [ASK], { signed = true } = {}) {
  const t = await testGate();
  const keys = {
    ann: await newKey(),
    ann2: await newKey(),
    bob: await newKey(),
    cy: newPasskey(),
    dee: await newKey(),
  };
  const approvers = {
    ann: [keys.ann.publicKey, keys.ann2.publicKey],
    ...Object.fromEntries(["bob", "cy", "dee"].map((name) => [name, [keys[name].publicKey]])),
  };
  const desk = deskAt(t.gate);
  const holder = (who) => ({ approver: who.replace(/\d$/, ""), key: keys[who] });

  async function apply({ agent, ...more } = {}) {
    const a = { idle: "none", tools: ["*"], irreversible: ["wipe"], rules, ...agent };
    await t.run(applyPolicy, await parsePolicy(JSON.stringify({ approvers, agents: { a }, ...more }), "policy"));
  }

  /** What `who` would submit. `changes` go into the statement before it is signed. */
  async function signFor(who, id, answer = { approved: true }, changes = {}) {
    const { approver, key } = holder(who);
    const turn = await deskAt(t.gate, { approver, key: key.publicKey }).turn();
    const statement = { ...reviewStatement(await desk.review(id), answer, turn), ...changes };
    return { statement, key: key.publicKey, signature: await key.sign(statementText(statement)) };
  }

  await apply(signed ? {} : { approvers: undefined });
  return {
    ...t,
    ...{ keys, approvers, desk, holder, apply, signFor },
    call: (more) => t.gate.admit({ agentId: "a", tool: "pay", arguments: { n: 1 }, tracked: true, ...more }),
    /** Signs and submits an answer, and returns the review's new state. */
    answer: async (...given) => (await desk.submit([await signFor(...given)]))[0].state,
  };
}
