// Signing in and out, and enrolling a passkey.
import { generateRegistrationOptions, verifyRegistrationResponse } from "@simplewebauthn/server";
import * as v from "valibot";
import type { Gate } from "../../gate/admit/gate.ts";
import { approversOf } from "../../gate/controls/approvers.ts";
import { passkeyChallenge } from "../../gate/model/statement.ts";
import { Challenges } from "../../gate/reviews/challenges.ts";
import { Failure, messageOf } from "../../host/failure.ts";
import { formatPasskey, parsePasskey } from "../../seal/passkey.ts";
import { findLink, useLink } from "./links.ts";
import { route } from "./route.ts";
import type { Sessions } from "./sessions.ts";

const BASE64URL = { alphabet: "base64url", omitPadding: true } as const;
/** ES256, EdDSA and RS256. The library would prefer ML-DSA, whose key takes 1,800 characters of a policy file. */
const supportedAlgorithmIDs = [-7, -8, -257];
const text = v.string();

/** Returns the routes that need no session. */
export function signInRoutes({ gate, sessions, origin }: { gate: Gate; sessions: Sessions; origin: string }) {
  const challenges = new Challenges(gate);
  const rpID = new URL(origin).hostname;
  const enrolChallenge = (secret: string) => passkeyChallenge(`heddle-enrol-v1\n${secret}`);
  return {
    signInOperator: route("anyone", { secret: text }, ({ secret }, { person, token }) => {
      useLink(secret, "operator");
      sessions.close(token);
      return sessions.open({ isOperator: true, person });
    }),

    challenge: route("anyone", {}, () => challenges.issue()),

    signInApprover: route(
      "anyone",
      { approver: text, credentialId: text, challenge: text, signature: text },
      async ({ credentialId, ...proof }, { isOperator, token }) => {
        const listed = (await gate.read(approversOf))?.find(({ approver, key }) => {
          const passkey = parsePasskey(key);
          return approver === proof.approver && passkey?.id === credentialId && passkey.origin === origin;
        });
        const person = await challenges.prove({ ...proof, key: listed?.key ?? "" });
        return sessions.open({ isOperator, person }, token);
      },
    ),

    signOut: route("anyone", {}, (_, { token }) => sessions.close(token)),

    invitation: route("anyone", { secret: text }, ({ secret }) =>
      generateRegistrationOptions({
        rpName: "Heddle",
        supportedAlgorithmIDs,
        rpID,
        userName: findLink(secret, "enrol").approver ?? "",
        challenge: enrolChallenge(secret),
        // The passkey must be discoverable: sign-in lists no credentials, since that would reveal the approvers.
        authenticatorSelection: { residentKey: "required", userVerification: "required" },
      })),

    enrol: route(
      "anyone",
      { secret: text, id: text, clientDataJSON: text, attestationObject: text },
      async ({ secret, id, ...response }) => {
        findLink(secret, "enrol");
        const refuse = (why: string): never => {
          throw new Failure("bad_request", `that passkey was not accepted: ${why}`);
        };
        const { registrationInfo } = await verifyRegistrationResponse({
          response: { id, rawId: id, type: "public-key", response, clientExtensionResults: {} },
          expectedChallenge: enrolChallenge(secret).toBase64(BASE64URL),
          expectedOrigin: origin,
          expectedRPID: rpID,
          supportedAlgorithmIDs,
          requireUserVerification: true,
        }).catch((error) => refuse(messageOf(error)));
        const { credential } = registrationInfo ?? refuse("it does not verify");
        const key = formatPasskey({ id: credential.id, publicKey: credential.publicKey.toBase64(BASE64URL), origin });
        if (parsePasskey(key) === undefined) refuse("its key cannot be written in a policy file");
        useLink(secret, "enrol", key);
        return key;
      },
    ),
  };
}
