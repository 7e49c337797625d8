// Verifies approvers' signatures offline, and that each approval that was used had enough of them.
import type { Person } from "../../gate/controls/approvers.ts";
import { actionSubject, toolSubject } from "../../gate/controls/grants.ts";
import { moveCall } from "../../gate/controls/moves.ts";
import { pinSubject } from "../../gate/controls/pins.ts";
import { saltedDigest } from "../../gate/controls/reviews.ts";
import type { GateEvent, Signature } from "../../gate/model/events.ts";
import { type Approvers, countedNames, isEnough, type Need, needsOf, type Signer } from "../../gate/model/quorum.ts";
import { timeOf } from "../../gate/model/record.ts";
import { type Answer, statementText, type Subject } from "../../gate/model/statement.ts";
import { isSignedBy } from "../../gate/model/verified.ts";
import { SIGNATURES_IN_FLIGHT } from "../../seal/ed25519.ts";
import type { Run } from "../../shuttle/model/run.ts";
import { approvalMove } from "../join/sound_run.ts";
import type { AuditCheck, CheckContext } from "./checks.ts";
import { count } from "./describe_audit.ts";

type AnswerEvent = GateEvent<"review_approve" | "review_deny" | "approve" | "action_approve" | "pin_accept">;

/** The answers about one subject that have not yet been used or withdrawn. */
interface Open {
  readonly subject: Subject;
  /** Each person's latest answer. */
  readonly answers: Map<string, Answer & { signer?: Signer }>;
  needs: readonly Need[];
  answeredAt: number;
  /** Absent for a one-shot approval, which has no deadline. */
  expiresAt?: number;
  /** The digest of the policy at the last answer. */
  policy?: string;
}

/** An approval as it was when it was used. */
interface Use {
  readonly digest: string;
  readonly signers: Signer[];
  readonly approvers: Approvers;
}

/** The check of approvals. Its memory grows with the answers that people gave, not with the calls. */
export class ApprovalCheck implements AuditCheck {
  readonly #context: CheckContext;
  #approvers: Approvers;
  #policy: string | undefined;
  readonly #lastSeqs = new Map<string, number>();
  readonly #open = new Map<string, Open>();
  /** Signatures cover the store's id, so they are verified once `afterEvidence` supplies it. */
  readonly #unverified: { seq: number; said: Subject & Answer; signed: Signature }[] = [];
  /** The approval of each step, by the cid of its admission. */
  readonly #steps = new Map<string, Use & { salt?: string }>();
  /** The grant that was consumed last. */
  #grant: Use | undefined;
  readonly #signedCounts = new Map<string, number>();
  #unsignedCount = 0;
  #hadApprovers = false;
  /** The unsigned approvals that were given after the policy's approvers had been taken out. */
  #bypassCount = 0;
  /** A store migrated from DeadBolt may contain grants whose approval is not in the evidence. */
  #hasMigrated = false;

  constructor(context: CheckContext) {
    this.#context = context;
  }

  onEvent(event: GateEvent): void {
    const { kind, payload } = event;
    if (kind === "migration" || event.ts !== undefined) this.#hasMigrated = true;
    switch (kind) {
      case "policy_apply":
        this.#policy = payload.policy_digest;
        return this.#notePolicy(event.seq, payload.approvers);
      case "review_approve":
      case "review_deny":
      case "approve":
      case "action_approve":
      case "pin_accept":
        return this.#noteAnswer(event);
      case "review_lapse":
        return void this.#open.delete(keyOf({ kind: "review", agent: payload.agent_id, id: payload.review_id }));
      case "action_revoke":
        return void this.#open.delete(keyOf({ kind: "action", agent: payload.agent_id, id: payload.nonce }));
      case "action_consume":
        return void (this.#grant = this.#use(event, actionSubject(payload, payload.fingerprint)));
      case "move_admit": {
        const use = this.#use(event, { kind: "review", agent: payload.agent_id, id: payload.review_id });
        return void this.#steps.set(event.cid, { ...use, salt: payload.salt });
      }
      case "decision":
        return this.#noteDecision(event);
    }
  }

  async afterEvidence({ storeId: store }: { storeId: string }): Promise<void> {
    for (let at = 0; at < this.#unverified.length; at += SIGNATURES_IN_FLIGHT) {
      const batch = this.#unverified.slice(at, at + SIGNATURES_IN_FLIGHT);
      const results = await Promise.all(
        batch.map(({ said, signed: { approver, key, seq, signature } }) =>
          isSignedBy(key, statementText({ store, approver, seq, ...said }), signature)
        ),
      );
      for (const { seq, signed } of batch.filter((_, index) => !results[index])) {
        this.#report(seq, `has a signature of '${signed.approver}' that does not verify`);
      }
    }
  }

  /** Checks each approved step against its signatures, and against the approvers that its workflow requires. */
  onRun(run: Run): void {
    for (const [position, { guarded }] of run.damage === undefined ? run.trail.entries() : []) {
      const use = this.#steps.get(guarded?.record.admission ?? "");
      if (!guarded?.edge.approval || use === undefined) continue;
      const { record, edge } = guarded;
      const { digest, signers, approvers, salt = "" } = use;
      const found = (what: string): void => this.#context.onFinding(`run '${run.id}': step '${edge.step}' ${what}`);
      const names = countedNames(signers, approvers);
      if (JSON.stringify(record.approved_by ?? []) !== JSON.stringify(names)) found("names others than who signed it");
      if (!isEnough(signers, needsOf([edge.approvers ?? {}]), approvers)) found("lacks the approvers that it needs");
      if (signers.some(({ approver, key }) => approver === record.agent || key === record.seal?.key)) {
        found("was approved by the one who took it");
      }
      const call = moveCall(record.agent, approvalMove(run, position, record));
      if (signers.length > 0 && saltedDigest(salt, call) !== digest) found("is not the one that was signed");
    }
  }

  summary(): string | undefined {
    if (this.#signedCounts.size === 0 && !(this.#hadApprovers && this.#unsignedCount > 0)) return undefined;
    const signed = [...this.#signedCounts].map(([name, signed]) => `${signed} signed by ${name}`).sort();
    return `approvals: ${[...signed, `${this.#unsignedCount} unsigned`].join(", ")}`;
  }

  limit(): string | undefined {
    if (this.#bypassCount === 0) return undefined;
    return `${count(this.#bypassCount, "approval")} unsigned, after the policy's approvers were removed`;
  }

  #notePolicy(seq: number, listed: readonly Person[] | undefined): void {
    this.#hadApprovers ||= listed !== undefined;
    this.#approvers = listed?.map((person) => this.#listed(person) ?? { ...person, at: seq });
  }

  #listed({ approver, key }: Person): Signer | undefined {
    return this.#approvers?.find((listed) => listed.approver === approver && listed.key === key);
  }

  #noteAnswer(event: AnswerEvent): void {
    const { seq, payload } = event;
    const { signed, actor = "" } = payload;
    const said = statementIn(event);
    if (signed !== undefined) this.#noteSignature(seq, said, signed);
    else if (said.approved) {
      this.#unsignedCount++;
      if (this.#approvers !== undefined) {
        this.#report(seq, "is an unsigned approval, though the policy names approvers");
      } else if (this.#hadApprovers) this.#bypassCount++;
    }
    if (said.kind === "pin") return;
    const earlier = this.#open.get(keyOf(said));
    const isSame = earlier?.subject.digest === said.digest && earlier.subject.tool === said.tool;
    const open: Open = isSame ? earlier : { subject: said, answers: new Map(), needs: [], answeredAt: 0 };
    const signer = signed && { approver: signed.approver, key: signed.key, at: seq };
    if (!said.approved) { for (const [by, { approved }] of open.answers) if (approved) open.answers.delete(by); }
    open.answers.set(signer ? `approver:${signer.approver}` : actor, { ...said, signer });
    open.needs = "needs" in payload ? payload.needs ?? [] : [];
    open.answeredAt = timeOf(event);
    open.expiresAt = "expires_at" in payload ? payload.expires_at : undefined;
    open.policy = this.#policy;
    this.#open.set(keyOf(said), open);
  }

  #noteSignature(seq: number, said: Subject & Answer, signed: Signature): void {
    const { approver, key } = signed;
    if (seq > (this.#context.resumedAfter ?? 0)) this.#unverified.push({ seq, said, signed });
    if (said.approved) this.#signedCounts.set(approver, (this.#signedCounts.get(approver) ?? 0) + 1);
    if (this.#listed(signed) === undefined) {
      this.#report(seq, `is signed by '${approver}' with a key that no policy listed`);
    }
    if (this.#context.registrations?.some((given) => given.agent === approver && given.key === key) === false) {
      this.#report(seq, `is signed by a key that is not given for '${approver}'`);
    }
    const lastSeq = this.#lastSeqs.get(approver) ?? 0;
    if (signed.seq <= lastSeq) this.#report(seq, `repeats or reorders answer ${signed.seq} of '${approver}'`);
    // The missing answer could be a denial.
    if (signed.seq > lastSeq + 1) {
      this.#report(seq, `follows answer ${signed.seq - 1} of '${approver}', which is missing`);
    }
    this.#lastSeqs.set(approver, Math.max(lastSeq, signed.seq));
  }

  #noteDecision(event: GateEvent<"decision">): void {
    const { outcome, agent_id: agent, tool, review_id: id, approved_by } = event.payload;
    if (event.payload.delegated === "host" && this.#approvers !== undefined) {
      this.#report(event.seq, "was left to a host's prompt, though the policy names approvers");
    }
    if (outcome !== "allow" || (id ?? approved_by) === undefined) return;
    const grant = id === undefined && this.#context.policy.consentOf(event).isApproved ? this.#grant : undefined;
    const { signers, approvers } = grant ??
      this.#use(event, id === undefined ? toolSubject(agent, tool) : { kind: "review", agent, id, tool });
    // If two people gave the same one-shot approval, the decision names only one of them.
    const names = countedNames(signers, approvers);
    if (approved_by?.some((name) => !names.includes(name))) {
      this.#report(event.seq, "names others than who signed its approval");
    }
  }

  /**
   * Checks the use of an approval. That consumes it, unless the use is a call and every counted answer was given for a
   * period of time.
   */
  #use(event: GateEvent, wanted: Pick<Subject, "kind" | "agent" | "id"> & Partial<Subject>): Use {
    const [open, approvers] = [this.#open.get(keyOf(wanted)), this.#approvers];
    const { tool, digest = "" } = open?.subject ?? {};
    const answers = [...open?.answers.values() ?? []];
    const counted = answers.filter(({ approved, signer }) => approved && isEnough(signer && [signer], [], approvers));
    const signers = counted.flatMap(({ signer }) => signer ?? []);
    const lastingSecs = counted.length === 0 ? 0 : Math.min(...counted.map(({ for_secs }) => for_secs ?? 0));
    const isInForce = open !== undefined && answers.every(({ approved }) => approved) &&
      timeOf(event) < (open.expiresAt ?? Infinity) &&
      (wanted.tool ?? tool) === tool && (wanted.digest ?? digest) === digest &&
      (lastingSecs === 0 || (timeOf(event) < open.answeredAt + lastingSecs && open.policy === this.#policy));
    if (lastingSecs === 0 || event.kind !== "decision") this.#open.delete(keyOf(wanted));
    if (approvers !== undefined && !(isInForce && isEnough(signers, open.needs, approvers))) {
      this.#report(event.seq, "uses an approval that lacks its signatures, or was used or withdrawn before");
    } else if (!isInForce && (event.kind === "decision" || (wanted.kind === "action" && !this.#hasMigrated))) {
      // The cross-check reports a step that nobody approved.
      this.#report(event.seq, "uses an approval that nobody gave, or that was used or withdrawn before");
    }
    return { digest, signers, approvers };
  }

  #report(seq: number, what: string): void {
    this.#context.onFinding(`record ${seq} ${what}`);
  }
}

/**
 * Returns the statement that a record's signature must cover. It is rebuilt from the record's fields, so changing one
 * of them breaks the signature.
 */
function statementIn({ kind, payload }: AnswerEvent): Subject & Answer {
  const { agent_id: agent, tool } = payload;
  switch (kind) {
    case "approve":
      return { ...toolSubject(agent, tool), approved: true };
    case "action_approve":
      return { ...actionSubject(payload, payload.fingerprint), approved: true };
    case "pin_accept":
      return { ...pinSubject({ ...payload, agentId: agent }, payload.definition_digest), approved: true };
    default: {
      const { review_id: id, call_digest: digest, reason, for_secs } = payload;
      return { kind: "review", id, agent, tool, digest, approved: kind === "review_approve", reason, for_secs };
    }
  }
}

function keyOf({ kind, agent, id, tool }: Pick<Subject, "kind" | "agent" | "id"> & { tool?: string }): string {
  return `${kind} ${agent} ${kind === "tool" ? tool : id}`;
}
