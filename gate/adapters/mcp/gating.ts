import { printable, warn } from "../../../host/output.ts";
import type { Json } from "../../../seal/json.ts";
import type { Admitter } from "../../model/call.ts";
import type { Grants } from "./grants_file.ts";
import type { OpenCalls } from "./open_calls.ts";

/** What all sessions of one proxy share. */
export interface Gating {
  readonly gate: Admitter;
  readonly agentId: string;
  /** The name that the server's tools are pinned under. */
  readonly server: string;
  /** How long a call that needs a person is held. */
  readonly waitSecs: number;
  /** The directory that the server resolves relative paths against, where the operator has said so. */
  readonly relativeTo?: string;
  readonly grants?: Grants;
  /** Whether to answer in DeadBolt's exact words. */
  readonly asDeadbolt: boolean;
  /** Each tool as the server last listed it: the digest of its definition, and its input schema. */
  readonly listed: Map<string, { digest: string; schema: Json | undefined }>;
  readonly calls: OpenCalls;
}

const MAX_NOTE_CHARS = 500;

/** Logs a message for the operator on stderr, which hosts keep as the server's log. */
export function note(text: string): void {
  warn(`mcp-proxy: ${printable(text.slice(0, MAX_NOTE_CHARS))}`);
}
