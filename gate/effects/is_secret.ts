import { isUnder, parentOf } from "../../host/paths.ts";
import { matches } from "../../host/pattern.ts";
import * as names from "./programs/file_names.ts";
import type { Machine } from "./shell/reading.ts";
import { baseName, isOneOf } from "./words.ts";

const SECRET_TEXT = /PRIVATE KEY|(_auth|token|password)\w* *[=:] *[^\s$]/i;

/** Returns whether an absolute path, or a glob, names a private key, a credentials file or a real `.env`. */
export function isSecret(path: string, machine: Machine): boolean {
  const { disk } = machine;
  const name = baseName(path);
  // Search tools read a glob that starts with `!` as an exclusion.
  if (name.startsWith("!")) return false;
  if (isInSecretPlace(path, machine) || isOneOf(path, names.SYSTEM_SECRETS)) return true;
  if (name.includes("*")) {
    const dir = parentOf(path).replace(/\/\*\*$/, "");
    const found = disk.names(dir).filter((each) =>
      each.startsWith(".") === name.startsWith(".") && matches(name, each)
    );
    return isOneOf(name.replaceAll("*", ""), `${names.SECRET_FILES}|.pem|.key`) ||
      found.some((each) => !each.includes("*") && isSecret(`${dir}/${each}`, machine));
  }
  if (isOneOf(name, `${names.SAMPLES}|${names.CODE_FILES}`) || disk.kind(path) === "dir") return false;
  if (isOneOf(name, names.SECRET_FILES)) return true;
  if (!isOneOf(name, names.MAYBE_SECRET)) return false;
  const text = disk.head(path);
  return text === undefined ? isOneOf(name, names.LIKELY_SECRET) && !/pub/i.test(name) : SECRET_TEXT.test(text);
}

function isInSecretPlace(path: string, { home, disk }: Machine): boolean {
  const homes = [home, disk.real(home), /^\/(?:root|home\/[^/]+|Users\/[^/]+)/.exec(path)?.[0] ?? home];
  return homes.some((dir) => names.SECRET_PLACES.some((place) => isUnder(path, `${dir}/${place}`))) &&
    !isOneOf(path, names.PUBLIC_FILES);
}
