import { Failure } from "../../host/failure.ts";
import { IS_WINDOWS } from "../../host/paths.ts";
import { OPERATOR } from "./key_record.ts";

/** What a name names. All but a state become part of an IRI. */
export type NameKind = "workflow" | "run" | "step" | "state" | "agent";

const MAX_NAME_BYTES = 1024;
/** Leaves room in a file name for the suffixes of a key and its drafts. */
const MAX_AGENT_BYTES = 180;

/** Returns why a new name could not be signed, listed or exported, or `undefined` if it is valid. */
export function nameProblem(kind: NameKind, name: string): string | undefined {
  if (IS_WINDOWS && kind === "agent" && /[:*?]/.test(name)) {
    return `agent name '${name}' names a key file, which on Windows cannot contain ':', '*' or '?'`;
  }
  if (/^\w[\w.:@-]{0,99}$/.test(name)) return undefined;
  if (kind === "agent" && /(^|\/)(\.|\/|$)|\\/.test(name)) return `agent name '${name}' is not a safe key filename`;
  if (kind === "agent" && name === OPERATOR) return `'${name}' is the operator's key, and no agent can be called that`;
  if (name === "") return `a ${kind} name cannot be empty`;
  const maxBytes = kind === "agent" ? MAX_AGENT_BYTES : MAX_NAME_BYTES;
  if (new TextEncoder().encode(name).length > maxBytes) {
    return `${kind} name '${name.slice(0, 40)}...' is longer than the limit of ${maxBytes} bytes`;
  }
  const flaw = textFlaw(name) ?? (kind === "state" ? undefined : iriFlaw(kind, name));
  return flaw && `${kind} name ${JSON.stringify(name)} cannot be used: ${flaw}`;
}

function textFlaw(name: string): string | undefined {
  if (name.includes("|")) return "'|' separates the fields of a signed message";
  if (name !== name.trim()) return "it begins or ends with white space";
  // The two joiners are part of ordinary spelling in several scripts.
  if (/(?![\u200c\u200d])[\p{Cc}\p{Cf}\p{Cs}\u2028\u2029]/u.test(name)) {
    return "a tab, line break or invisible character would break the lines that list it";
  }
  return undefined;
}

function iriFlaw(kind: NameKind, name: string): string | undefined {
  if (kind === "step" && name.includes("/")) return "readers of the graph take a step's name from after the last '/'";
  // An IRI can contain only one '#', and a step's IRI includes its workflow's name, so a workflow's name may have none.
  const found =
    /[\s"<>\\^`{}[\]\p{Co}\p{NChar}\ufff0-\uffff\u{e0000}-\u{e0fff}]|%(?![0-9a-f]{2})|#(?=.*#)/iu.exec(name)?.[0] ??
      (kind === "workflow" && name.includes("#") ? "#" : undefined);
  if (found === undefined) return undefined;
  const what = /\s/.test(found) ? "a space" : `'${found}'`;
  return `it becomes part of an IRI, which cannot contain ${what}; use '-' or '_'`;
}

/**
 * Checks a new name.
 * @throws {Failure} `bad_request`, with the reason, when it is invalid.
 */
export function checkName(kind: NameKind, name: string): void {
  const problem = nameProblem(kind, name);
  if (problem !== undefined) throw new Failure("bad_request", problem);
}

/** Lists names as shuttle's messages do: `['a', 'b']`, sorted. */
export function quotedList(names: readonly string[]): string {
  return `[${names.toSorted().map((name) => `'${name}'`).join(", ")}]`;
}
