// The part of an audit that checks definitions and rotations against the operator's key.
import { asText, isObject } from "../../seal/json.ts";
import { checkDefinitionSeal } from "../definition/vouch.ts";
import { Authority, type TrustBasis } from "../keys/authority.ts";
import type { Registration } from "../keys/registration.ts";
import { contentOf } from "../log/index_line.ts";
import type { RunLog } from "../log/run_log.ts";
import { type KeyRecord, OPERATOR } from "../model/key_record.ts";
import { type Entry, isDefineRecord } from "../model/record.ts";
import type { Run } from "../model/run.ts";
import { definitionSeal, sealShapeProblem } from "../model/seal_record.ts";

/** Checks the definitions and rotations of one log, and counts those that the operator did not sign. */
export class OperatorAudit {
  /** Unsigned records from before the upgrade, which the operator has listed since or had checkpointed by then. */
  adopted = 0;
  /** Records that are valid, but are not backed by an operator's key among those given. */
  unvouched = 0;
  readonly #log: RunLog;
  readonly #authority: Authority;
  readonly #registrations: readonly Registration[] | undefined;
  readonly #oldRecords: number;
  readonly #guarded: ReadonlySet<number>;
  readonly #keyRecords: ReadonlyMap<number, KeyRecord>;

  /** The first `oldRecords` records are under a checkpoint from before the upgrade. Those at `guarded` need a seal. */
  constructor(
    log: RunLog,
    options: { registrations?: readonly Registration[]; oldRecords: number; guarded: number[] },
  ) {
    this.#log = log;
    this.#authority = new Authority(log);
    this.#registrations = options.registrations;
    this.#oldRecords = options.oldRecords;
    this.#guarded = new Set(options.guarded);
    this.#keyRecords = new Map(log.keyRecords.map((record) => [record.seq, record]));
  }

  /** What is wrong with a `define` record. */
  async definitionProblem({ seq, record }: Entry): Promise<string | undefined> {
    const isGuarded = this.#guarded.has(seq);
    if (!isDefineRecord(record) || (!isGuarded && definitionSeal(record) === undefined)) return undefined;
    const { basis, problem } = await checkDefinitionSeal(this.#log, this.#authority, { seq, record });
    const isUnsigned = definitionSeal(record) === undefined;
    if (isGuarded ? this.#count(seq, basis, isUnsigned) : problem === undefined) return undefined;
    return `defines '${record.name}', but ${problem}`;
  }

  /** What is wrong with a `key` record. */
  async rotationProblem({ seq, record: { agent, seal } }: Entry): Promise<string | undefined> {
    const rotation = `rotates the key of '${asText(agent)}', but`;
    const record = this.#keyRecords.get(seq);
    if (record === undefined || !isObject(seal)) {
      return `${rotation} ${sealShapeProblem(seal) ?? "its seal does not verify"}`;
    }
    if (!record.isInPlace || !await this.#log.passesThrough({ records: seq, head: asText(seal.previous) })) {
      return `${rotation} the log before it is not the one that it sealed`;
    }
    if (!this.#count(seq, this.#authority.basisOf(record), record.operator === undefined && agent !== OPERATOR)) {
      return `${rotation} no trusted key of the operator has signed it`;
    }
    const isRegistered = this.#registrations?.some((known) => known.agent === agent && known.key === record.key);
    return isRegistered === false && agent !== OPERATOR
      ? `${rotation} the new key is not among the keys given`
      : undefined;
  }

  /** Returns a problem if a run started under a version that the operator had already replaced. */
  async versionProblem({ id, workflow, start }: Run, entries: Iterable<Entry>): Promise<string | undefined> {
    if (workflow === undefined || start === undefined || this.#guarded.size === 0) return undefined;
    const { versions } = this.#log;
    if ((await versions.newest(workflow.name))?.digest === workflow.digest) return undefined;
    const [first] = entries;
    const newest = await versions.newest(workflow.name, first?.seq);
    if (newest === undefined || definitionSeal(newest.record) === undefined) return undefined;
    if (newest.isPlain || contentOf(newest.record) === contentOf(workflow.record)) return undefined;
    return `run '${id}' follows another version of '${workflow.name}' than the one in force when it started`;
  }

  /** Counts a record that needs the operator's signature, and returns whether it is accepted. */
  #count(seq: number, basis: TrustBasis | undefined, isUnsigned: boolean): boolean {
    const isCheckpointed = isUnsigned && seq < this.#oldRecords;
    if (basis === undefined && !isCheckpointed) return false;
    if (basis === "adopted" || isCheckpointed) this.adopted++;
    const lacksOperator = this.#registrations?.every(({ agent }) => agent !== OPERATOR) === true;
    if (!isCheckpointed && (basis === "old" || lacksOperator)) this.unvouched++;
    return true;
  }
}
