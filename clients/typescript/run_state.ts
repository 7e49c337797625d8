import type { JsonObject } from "./call.ts";

/** A run's status, as `heddle status --json` prints it. */
export interface RunState {
  readonly run: string;
  readonly workflow: string;
  /** The current state, or `cancelled` or `damaged` for such a run. */
  readonly state: string;
  readonly terminal: boolean;
  readonly cancelled: boolean;
  readonly damage: { readonly seq?: number; readonly reason: string } | null;
  /** How many steps it has taken. */
  readonly events: number;
  readonly unsealed: number;
  readonly window: string | null;
  readonly entered_at: string;
  readonly last_at: string;
  /** The fields that its steps have set. Present for an undamaged run of a workflow that has fields. */
  readonly fields?: Readonly<JsonObject>;
  /** The steps that can be taken now, with what restricts each. */
  readonly next: readonly {
    readonly step: string;
    readonly to: string;
    readonly by?: readonly string[];
    readonly not_by?: readonly string[];
    readonly sets?: readonly string[];
    readonly confirms?: readonly string[];
    readonly after?: string;
    readonly approval?: true;
  }[];
}
