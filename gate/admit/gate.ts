import type { Bearer } from "../controls/credentials.ts";
import type { RunReader } from "../decide/bound_run.ts";
import type { Erasure, Reports } from "../store/backend.ts";
import type { GateSettings } from "../store/settings.ts";
import type { Operation, Store, StoreReader } from "../store/store.ts";
import { AgentGate, type GateParts } from "./agent_gate.ts";
import { HeldCalls } from "./held_calls.ts";
import { Preparer } from "./prepare.ts";

/** What a gate is connected to, besides its store. */
export interface GateOptions extends Pick<GateParts, "onReview" | "onClose"> {
  /** The operator's name in evidence. */
  readonly actor?: string;
  /** Reads workflow runs. Without it, an agent that is bound to a run has no tools. */
  readonly readRun?: RunReader;
}

/** Callbacks that report a gate's work, for metrics. */
export interface GateObserver extends Pick<GateParts, "onVerdict"> {
  /** Called with the number of requests in each commit. */
  onCommit?(size: number): void;
}

/** The gate in this process as an operator sees it: all that an agent can ask, and the controls and reports. */
export class Gate extends AgentGate implements StoreReader {
  readonly settings: GateSettings;
  readonly #parts: GateParts;
  readonly #actor: string;

  private constructor(parts: GateParts, settings: GateSettings, actor: string) {
    super(parts, { actor });
    this.settings = settings;
    this.#parts = parts;
    this.#actor = actor;
  }

  /** Makes a gate over a store. */
  static over(store: Store, settings: GateSettings, options: GateOptions = {}): Gate {
    const { actor = "local", readRun, onReview, onClose } = options;
    const parts = {
      store,
      preparer: new Preparer(readRun),
      held: new HeldCalls(),
      proven: new Set<string>(),
      onReview,
      onClose,
    };
    return new Gate(parts, settings, actor);
  }

  /** Returns a view of this gate for an operator who is named `actor` in evidence. */
  asOperator(actor: string): Gate {
    return new Gate(this.#parts, this.settings, actor);
  }

  /** Returns a view of this gate for a caller with a credential. */
  asBearer(bearer: Bearer): AgentGate {
    return new AgentGate(this.#parts, bearer);
  }

  /** Reads rows and evidence for a report. */
  get reports(): Reports {
    return this.#parts.store.reports;
  }

  /** Runs a control, such as `(ledger) => kill(ledger, id)`, ahead of any backlog, and resolves once it is durable. */
  control<T>(operation: Operation<T>): Promise<T> {
    return this.#parts.store.write(this.#actor, operation, { isControl: true });
  }

  /** Runs an operation on the current state, and drops what it changes. */
  read<T>(operation: Operation<T>): Promise<T> {
    return this.#parts.store.read(operation);
  }

  /** Erases some journal entries, and counts them. */
  erase(erasure: Erasure): Promise<number> {
    return this.#parts.store.erase(erasure);
  }

  /** Sets the observer of every caller's verdicts and commits. */
  observe({ onVerdict, onCommit }: GateObserver): void {
    this.#parts.onVerdict = onVerdict;
    this.#parts.store.onCommit = onCommit;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
