// Prints this version's section of the changelog, and fails unless the version, the package and any tag agree.
import { parseArgs } from "node:util";
import { Failure } from "../host/failure.ts";
import { print } from "../host/output.ts";
import { VERSION } from "../version.ts";
import { ROOT, runTool } from "./project.ts";

/** The version as each file, and the tag, states it. */
export interface Stated {
  version: string;
  packageVersion: string;
  changelog: string;
  tag?: string;
}

/**
 * The text under the version's `##` heading.
 * @throws {Failure} when the places disagree, or that section is missing or empty.
 */
export function releaseNotes({ version, packageVersion, changelog, tag }: Stated): string {
  const refuse = (why: string): never => {
    throw new Failure("bad_request", `version.ts says ${version}, but ${why}`);
  };
  if (!/^(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}$/.test(version)) refuse("caboodle takes only X.Y.Z, with no suffix");
  if (packageVersion !== version) refuse(`package.json says ${packageVersion}`);
  if (tag !== undefined && tag !== `v${version}`) refuse(`the tag is '${tag}'; it has to be v${version}`);
  const sections = changelog.replaceAll("\r\n", "\n").split(/^## +/m).slice(1);
  const section = sections.find((text) => /^\[?v?([^\s\]:]+)/.exec(text)?.[1] === version);
  const notes = section?.replace(/.*/, "").trim();
  return notes || refuse(`CHANGELOG.md has ${section ? "nothing under" : "no section"} '## ${version}'`);
}

if (import.meta.main) {
  await runTool("notes", () => {
    const { tag } = parseArgs({ args: Deno.args, options: { tag: { type: "string" } } }).values;
    const packageVersion = JSON.parse(Deno.readTextFileSync(`${ROOT}/package.json`)).version;
    const changelog = Deno.readTextFileSync(`${ROOT}/CHANGELOG.md`);
    print(releaseNotes({ version: VERSION, packageVersion, changelog, tag }));
  });
}
