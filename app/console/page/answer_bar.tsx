import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { describeNeeds } from "../../../gate/model/quorum.ts";
import type { Answer } from "../../../gate/model/statement.ts";
import type { Answered } from "../../../gate/reviews/desk.ts";
import type { ShownReview } from "../../../gate/reviews/shown_review.ts";
import { call } from "./api.tsx";
import { minuteOf } from "./formats.tsx";
import { type Pulse, useAction } from "./hooks.tsx";
import { Dialog, Icon, Problem } from "./parts.tsx";
import { answerSigned } from "./passkeys.tsx";
import { PasskeyForm } from "./sign_in.tsx";

/** How long a review is on the screen before it can be answered, so that a double click cannot answer the next one. */
const ARMING_MS = 500;
const MAX_REASON_CHARS = 4096;
const DURATIONS = { "Just this call": 0, "For 15 minutes": 900, "For 1 hour": 3600, "For 8 hours": 28_800 };

/** Called with a description of an answer's effect, and whether the review needs no more answers. */
export type OnAnswered = (text: string, isSettled: boolean) => void;

/** The answers that this person can give to a review. */
export function AnswerBar(
  { review, pulse, onAnswered }: { review: ShownReview; pulse: Pulse; onAnswered: OnAnswered },
): JSX.Element {
  const { person, needsSignatures } = pulse;
  const { id, state, answers, needed, once } = review;
  const [reason, setReason] = useState("");
  const [forSecs, setForSecs] = useState(0);
  const [isArmed, setArmed] = useState(false);
  const [isSigningIn, setSigningIn] = useState(false);
  const { act, isBusy, error } = useAction();
  useEffect(() => {
    const timer = setTimeout(() => setArmed(true), ARMING_MS);
    return () => clearTimeout(timer);
  }, []);

  const own = answers.find(({ by }) => by === person?.approver);
  const isNeeded = needed.some(({ by }) => person === undefined || (by?.includes(person.approver) ?? true));
  const canApprove = state === "pending"
    ? own === undefined && (isNeeded || needed.length === 0)
    : state === "denied" && (!needsSignatures || own?.approved === false);
  const mustSignIn = needsSignatures && person === undefined;
  const give = (approved: boolean) => () =>
    isArmed && act(async () => {
      const answer: Answer = {
        approved,
        reason: reason.trim().toWellFormed() || undefined,
        for_secs: approved && forSecs > 0 ? forSecs : undefined,
      };
      const [result] = await (person ? answerSigned(review, answer, person.key) : call("answer", { id, ...answer }));
      setReason("");
      if (result !== undefined) onAnswered(describe(result), result.state !== "pending");
    });

  if (state === "denied" && !canApprove) {
    return <p class="answer aside">Only the person who denied it can reverse that.</p>;
  }
  return (
    <div class="answer">
      <Problem error={error} />
      {state === "pending" && !canApprove && (
        <p class="aside">{own ? "You have signed." : "You cannot approve this."} It needs {describeNeeds(needed)}.</p>
      )}
      <input
        aria-label="Reason"
        placeholder="Add a reason (optional)"
        maxLength={MAX_REASON_CHARS}
        value={reason}
        onInput={(event) => setReason(event.currentTarget.value)}
      />
      {state !== "denied" && (
        <button type="button" class="danger" aria-disabled={isBusy || !isArmed} onClick={give(false)}>
          {state === "approved" ? "Revoke" : "Deny"}
        </button>
      )}
      {canApprove && !mustSignIn && once === null && (
        <select
          aria-label="How long to approve"
          onChange={(event) => setForSecs(Number(event.currentTarget.value))}
        >
          {Object.entries(DURATIONS).map(([label, secs]) => <option key={label} value={secs}>{label}</option>)}
        </select>
      )}
      {canApprove && (
        <button
          type="button"
          class="primary"
          aria-disabled={isBusy || !isArmed}
          onClick={mustSignIn ? () => setSigningIn(true) : give(true)}
        >
          <Icon name={needsSignatures ? "key" : "check"} />
          {mustSignIn ? "Sign in to approve" : state === "denied" ? "Approve after all" : "Approve"}
        </button>
      )}
      {isSigningIn && (
        <Dialog title="Sign in as an approver" onClose={() => setSigningIn(false)}>
          <p>
            The policy names approvers, so one of them must sign the approval. With a key file, use{" "}
            <code>heddle gate approve {id} --as NAME</code>.
          </p>
          <PasskeyForm onDone={() => setSigningIn(false)} />
          <button type="button" class="quiet" onClick={() => setSigningIn(false)}>Cancel</button>
        </Dialog>
      )}
    </div>
  );
}

function describe({ state, agent_id, tool, needed, lasts_until }: Answered): string {
  if (state === "pending") return `Signed. It still needs ${describeNeeds(needed)}.`;
  if (state === "withdrawn") return "Your denial is withdrawn. The agent's next call opens a new review.";
  const what = `${tool === "heddle advance" ? "the step" : tool} for ${agent_id}`;
  if (state === "denied") return `Denied ${what}.`;
  const until = lasts_until && minuteOf(lasts_until);
  return `Approved ${what}${until ? `, until ${until}` : ""}.`;
}
