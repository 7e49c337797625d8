import { sha256Hex } from "../../../seal/sha256.ts";
import { DERIVED_NAME } from "../../controls/pins.ts";

/**
 * The name that a server's tools are pinned under by default. Its command or URL may contain a secret, and is hashed.
 */
export function serverName(target: URL | readonly string[]): string {
  const label = target instanceof URL ? target.hostname : target[0]?.split(/[/\\]/).at(-1) ?? "";
  const hash = sha256Hex(JSON.stringify(target)).slice(0, 8);
  return `${DERIVED_NAME}${label.replace(/[^\w.-]/g, "").slice(0, 64)}-${hash}`;
}
