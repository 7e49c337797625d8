// Everything that the page asks of an authenticator.
import { bufferToBase64URLString, startAuthentication, startRegistration } from "@simplewebauthn/browser";
import {
  type Answer,
  passkeyChallenge,
  proofText,
  reviewStatement,
  type SignableReview,
  statementText,
} from "../../../gate/model/statement.ts";
import { formatAssertion, parsePasskey } from "../../../seal/passkey.ts";
import { call, type Output, setSession } from "./api.tsx";

const NAME = "heddle-approver";

/** The name that last signed in or enrolled in this browser. */
export function lastName(): string {
  return localStorage.getItem(NAME) ?? "";
}

/** Creates a passkey for an invitation, and returns it in the policy file's format. */
export async function enrol(secret: string, optionsJSON: Output<"invitation">): Promise<string> {
  const { id, response: { clientDataJSON, attestationObject } } = await startRegistration({ optionsJSON });
  const key = await call("enrol", { secret, id, clientDataJSON, attestationObject });
  localStorage.setItem(NAME, optionsJSON.user.name);
  return key;
}

/** Signs in as an approver. */
export async function signIn(approver: string): Promise<void> {
  const challenge = await call("challenge", {});
  setSession(await call("signInApprover", { approver, challenge, ...await sign(proofText(approver, challenge)) }));
  localStorage.setItem(NAME, approver);
}

/** Signs and submits an answer. The digest in the statement is computed here, from the review that is on the screen. */
export async function answerSigned(shown: SignableReview, answer: Answer, key: string): Promise<Output<"answer">> {
  const statement = reviewStatement(shown, answer, await call("turn", {}));
  const { signature } = await sign(statementText(statement), parsePasskey(key)?.id);
  return await call("answerSigned", { signed: { statement, key, signature } });
}

async function sign(text: string, id?: string): Promise<{ credentialId: string; signature: string }> {
  const assertion = await startAuthentication({
    optionsJSON: {
      challenge: bufferToBase64URLString(passkeyChallenge(text).buffer),
      allowCredentials: id === undefined ? [] : [{ id, type: "public-key" }],
      userVerification: "required",
    },
  });
  return { credentialId: assertion.id, signature: formatAssertion(assertion.response) };
}
