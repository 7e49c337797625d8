// Decides the outcome of each record of an export: sent, already in the graph, or refused.
import type { Graph } from "../../quipu/graph.ts";
import { isIri } from "../../quipu/iri.ts";
import type { NodeFacts, Nodes } from "../../quipu/vocabulary.ts";
import { candidateVersions } from "../log/run_log.ts";
import { parseLine } from "../log/scan_lines.ts";
import { encodeLine } from "../model/encode_line.ts";
import { eventIri, runIri, workflowIri } from "../model/iris.ts";
import {
  type Entry,
  isDefineRecord,
  isRunRecord,
  type RunRecord,
  type StartRecord,
  UNREADABLE,
} from "../model/record.ts";
import { windowOf } from "../model/times.ts";
import { toWorkflow } from "../model/workflow.ts";
import type { Shuttle } from "../shuttle.ts";
import { type Courier, type Declaration, type Parcel, validTime } from "./courier.ts";
import { findFork } from "./find_fork.ts";
import { monthOfRecord, runRecordNodes } from "./record_nodes.ts";
import type { SignatureCheck } from "./signature_check.ts";

/** How many runs, and how many of their events, are remembered from one chunk to the next. */
const MAX_REMEMBERED = 20_000;

const FORKED = "the graph holds other steps of this run, from another copy of the log";

/** A record, with what is wrong with its signature. */
export interface CheckedEntry extends Entry {
  fault?: string;
}

/** What a sender works with. */
export interface SenderParts {
  shuttle: Shuttle;
  graph: Graph;
  courier: Courier;
  check: SignatureCheck;
  /** The records before this seq may have been sent by shuttle. */
  upstreamPosition: number;
  onRefused(entry: CheckedEntry, reason: string): void;
}

/**
 * The outcome of exporting a run's start. The run's other records are sent only if the start was accepted, and go to
 * its window.
 */
interface Claim {
  run: string;
  iri: string;
  month: string;
  refusal?: string;
  /** Whether the graph had the run before this export. */
  wasThere?: boolean;
  /** Its events in the graph, and the seq from which this log's history of the run differs from them. */
  there?: { events: Nodes; lines: Set<string>; forkSeq: number };
}

type Start = CheckedEntry & { record: StartRecord };
/** A claim that has not been checked against the graph yet. Its start is kept in memory only until then. */
type Unsettled = { claim: Claim; start: Start };
type Member = { entry: CheckedEntry; record: RunRecord; claim: Claim };

/** Sends chunks of the log, in order. */
export class Sender {
  readonly #parts: SenderParts;
  readonly #namespace: string;
  #claims = new Map<string, Claim>();
  #remembered = 0;

  constructor(parts: SenderParts) {
    this.#parts = parts;
    this.#namespace = parts.shuttle.settings.namespace;
  }

  /** Resolves once each record is in the graph or has been refused. */
  async send(entries: readonly CheckedEntry[]): Promise<void> {
    const { onRefused, courier } = this.#parts;
    const members: Member[] = [];
    const others: CheckedEntry[] = [];
    const unsettled: Unsettled[] = [];
    for (const entry of entries) {
      const { record } = entry;
      const claim = isRunRecord(record) ? await this.#claimFor(entry, record, unsettled) : undefined;
      if (claim !== undefined && isRunRecord(record)) members.push({ entry, record, claim });
      else others.push(entry);
    }
    await this.#sendOthers(others);
    await this.#settle(unsettled);
    await this.#loadEvents(new Set(members.map((member) => member.claim)));
    const parcels: (Parcel & { entry: CheckedEntry })[] = [];
    for (const { entry, record, claim } of members.filter((member) => this.#shouldSend(member))) {
      parcels.push({ ...await this.#parcel(record, entry.seq, claim), entry });
    }
    await courier.deliver(parcels, (parcel, reason) => onRefused(parcel.entry, reason));
    this.#trimClaims(members);
  }

  /** Deals with the records that belong to no started run. */
  async #sendOthers(entries: readonly CheckedEntry[]): Promise<void> {
    const { courier, shuttle: { log }, onRefused } = this.#parts;
    const declarations: (Declaration & { entry: CheckedEntry })[] = [];
    for (const entry of entries) {
      const { seq, record } = entry;
      const refusal = entry.fault ?? this.#strayProblem(entry);
      if (refusal !== undefined) onRefused(entry, refusal);
      if (refusal !== undefined || !isDefineRecord(record)) continue;
      const month = monthOfRecord(record);
      // Nothing is lost by leaving it out: it is declared in each window where a run uses it.
      if (month === undefined || courier.isFrozen(month)) continue;
      declarations.push({ entry, month, workflow: await log.versions.newest(record.name, seq) ?? toWorkflow(record) });
    }
    const refusals = await courier.declare(declarations);
    declarations.forEach(({ entry }, index) => refusals[index] && onRefused(entry, refusals[index]));
  }

  #strayProblem({ seq, record }: Entry): string | undefined {
    if (record.type === "key" || record.type === "void" || isDefineRecord(record)) return undefined;
    if (record.type === UNREADABLE) return `${this.#parts.shuttle.log.locate(seq)} is not JSON`;
    return isRunRecord(record)
      ? "its run has no start, or none whose time names a month"
      : "it is of no known type, or lacks a field that its type needs";
  }

  async #claimFor(entry: CheckedEntry, record: RunRecord, unsettled: Unsettled[]): Promise<Claim | undefined> {
    const known = this.#claims.get(record.run);
    if (known !== undefined && record.type !== "start") return known;
    const start = record.type === "start" ? { ...entry, record } : await this.#earlierStart(record.run, entry.seq);
    const month = start && windowOf(start.record.at);
    this.#claims.delete(record.run);
    if (start === undefined || month === undefined) return undefined;
    const claim = { run: record.run, iri: runIri(this.#namespace, record.run), month };
    this.#claims.set(record.run, claim);
    this.#remembered++;
    unsettled.push({ claim, start });
    return claim;
  }

  async #earlierStart(run: string, beforeSeq: number): Promise<Start | undefined> {
    let start: Start | undefined;
    for (const { seq, record } of await this.#parts.shuttle.log.entriesOf(run)) {
      // shuttle lets a second start replace a run. A run whose start is sealed cannot have a second one.
      if (seq > beforeSeq || start?.record.seal !== undefined) break;
      if (isRunRecord(record) && record.type === "start") start = { seq, record };
    }
    return start && { ...start, fault: await this.#parts.check(start.record, start.seq) };
  }

  /** Sends each start that the graph lacks, and refuses each that differs from the one there. */
  async #settle(unsettled: readonly Unsettled[]): Promise<void> {
    const { courier } = this.#parts;
    for (const { claim, start } of unsettled) {
      claim.refusal = start.fault ?? (typeof start.record.state === "string" ? undefined : "it names no state");
    }
    const found = await this.#find(unsettled);
    const parcels: (Parcel & Unsettled)[] = [];
    for (const { claim, start } of unsettled) {
      const there = found.get(claim.iri) ?? {};
      claim.wasThere = found.has(claim.iri);
      claim.refusal ??= this.#startConflict(start, there);
      if (claim.refusal !== undefined || there.value || (there.createdAt && courier.isFrozen(claim.month))) continue;
      const parcel = await this.#parcel(start.record, start.seq, claim);
      found.set(claim.iri, parcel.nodes.get(claim.iri) ?? {});
      parcels.push({ ...parcel, claim, start });
    }
    await courier.deliver(parcels, ({ claim }, reason) => claim.refusal = reason);
    // A graph has no conditional insert, so check again in case another host added a start for the same run just now.
    const after = await this.#find(parcels);
    for (const { claim, start } of parcels) claim.refusal ??= this.#startConflict(start, after.get(claim.iri) ?? {});
  }

  /** Returns the graph's facts about those runs that have not been refused already. */
  async #find(runs: readonly Unsettled[]): Promise<Nodes> {
    const { graph, courier } = this.#parts;
    const claims = runs.map(({ claim }) => claim).filter(({ refusal, iri }) => refusal === undefined && isIri(iri));
    if (claims.length === 0) return new Map();
    await graph.checkReadable(
      [...new Set(claims.map(({ month }) => month))].filter((month) => courier.isFrozen(month)),
    );
    return await graph.findRuns([...new Set(claims.map(({ iri }) => iri))]);
  }

  #startConflict({ seq, record }: Start, { createdAt = [], runOf = [], value }: NodeFacts): string | undefined {
    // shuttle 0.3 exports only a start's time and workflow. It cannot have exported a signed start past its watermark.
    const isSame = createdAt.every((at) => at === record.at) &&
      runOf.every((iri) => iri === workflowIri(this.#namespace, record.definition)) &&
      (value?.every((line) => isLineOf(line, record)) ??
        (createdAt.length === 0 || record.signature === undefined || seq < this.#parts.upstreamPosition));
    if (isSame) return undefined;
    return `the graph holds another run '${record.run}' (started ${
      createdAt.join(", ")
    }), and two runs are never merged`;
  }

  async #loadEvents(claims: ReadonlySet<Claim>): Promise<void> {
    const { graph } = this.#parts;
    const unseen = [...claims].filter(({ wasThere, refusal, there }) =>
      wasThere && refusal === undefined && there === undefined
    );
    if (unseen.length === 0) return;
    const runs = await graph.readRuns(unseen.map((claim) => claim.iri));
    for (const claim of unseen) {
      const events: Nodes = runs.get(claim.iri)?.events ?? new Map();
      const lines = new Set(events.values().flatMap((facts) => facts.value ?? []));
      claim.there = { events, lines, forkSeq: findFork(await this.#parts.shuttle.log.entriesOf(claim.run), lines) };
      this.#remembered += events.size;
    }
  }

  /** Returns whether a record must be sent, and reports it if it is refused. */
  #shouldSend({ entry, record, claim }: Member): boolean {
    const { onRefused, courier } = this.#parts;
    const there = claim.there?.events.get(eventIri(this.#namespace, record.run, entry.seq));
    // A sealed record occurs once in its run, so finding it under any seq is enough.
    const isThere = record.seal !== undefined && claim.there?.lines.has(encodeLine(record)) === true;
    const isTaken = !isThere && there !== undefined &&
      !(there.value?.every((line) => isLineOf(line, record)) ??
        there.signature?.every((hex) => hex === record.signature));
    const refusal = entry.fault ??
      (record.type === "start" ? claim.refusal : claim.refusal && `its run's start was refused: ${claim.refusal}`) ??
      (isTaken ? "the graph holds another event with its position in the log" : undefined) ??
      (!isThere && entry.seq >= (claim.there?.forkSeq ?? Infinity) ? FORKED : undefined);
    if (refusal !== undefined) onRefused(entry, refusal);
    if (refusal !== undefined || record.type === "start" || isThere) return false;
    // An event that shuttle 0.3 exported lacks the record's text, so send it again unless its window is frozen.
    return there === undefined || !(there.value || courier.isFrozen(claim.month));
  }

  async #parcel(record: RunRecord, seq: number, { iri, month }: Claim): Promise<Parcel> {
    const digest = record.seal ? record.seal.definition ?? "" : undefined;
    // An unsealed run follows the newest version that it fits, which a reader of the graph must be able to find.
    const needs = await candidateVersions(this.#parts.shuttle.log, record.definition, digest);
    return {
      month,
      topic: iri,
      validFrom: validTime(record.at),
      actor: record.agent ?? "shuttle",
      nodes: runRecordNodes(this.#namespace, record, seq, record.seal && needs[0]),
      needs: record.type === "cancel" ? undefined : needs,
    };
  }

  /**
   * Trims the cache of claims once it is full. It keeps this chunk's runs, so that a long run is not read again for
   * each chunk.
   */
  #trimClaims(members: readonly Member[]): void {
    if (this.#remembered < MAX_REMEMBERED) return;
    const moving = new Set(members.map((member) => member.record.run));
    this.#claims = new Map(this.#claims.entries().filter(([run]) => moving.has(run)));
    this.#remembered = 0;
  }
}

function isLineOf(line: string, record: RunRecord): boolean {
  const ours = encodeLine(record);
  return line === ours || encodeLine(parseLine(line)) === ours;
}
