import { PAGE_ENTRY } from "./bundle_page.ts";
import { capture, namesIn, ROOT } from "./project.ts";

/** The name under which the notices ship. */
export const NOTICES_FILE = "THIRD-PARTY-NOTICES.txt";

/** What `deno info --json` says of a module's packages. */
interface Graph {
  modules: { npmPackage?: string }[];
  npmPackages: Record<string, { name: string; version: string; dependencies: string[]; localPath: string }>;
}

/** The licence of the runtime and of every package that the program imports, directly or not. */
export async function thirdPartyNotices(): Promise<string> {
  const graphOf = async (entry: string): Promise<Graph> =>
    JSON.parse((await capture([Deno.execPath(), "info", "--json", entry], { cwd: ROOT })).stdout);
  const [program, page] = [await graphOf("main.ts"), await graphOf(PAGE_ENTRY)];
  const modules = [...program.modules, ...page.modules];
  const npmPackages = { ...program.npmPackages, ...page.npmPackages };
  const ids = new Set(modules.flatMap(({ npmPackage }) => npmPackage ?? []));
  const sections = new Map<string, string>();
  // Iterating a set also visits the items added during the loop.
  for (const id of ids) {
    const found = npmPackages[id];
    if (found === undefined) throw new Error(`the package ${id} is not installed; run \`deno install\``);
    for (const dependency of found.dependencies) ids.add(dependency);
    sections.set(`${found.name} ${found.version}`, licenceOf(found.localPath));
  }
  const runtime = [`Deno ${Deno.version.deno}`, Deno.readTextFileSync(`${ROOT}/tools/runtime_notice.txt`)];
  const texts = [runtime, ...[...sections].sort()].map(([title, text]) => `== ${title} ==\n\n${text?.trim()}\n`);
  return ["Heddle is built with the following software, each under its own terms.\n", ...texts].join("\n");
}

function licenceOf(dir: string): string {
  const files = namesIn(dir).filter((name) => /^(licen[cs]e|notice|copying)\b/i.test(name));
  if (files.length > 0) return files.map((name) => Deno.readTextFileSync(`${dir}/${name}`)).join("\n");
  const { license, repository } = JSON.parse(Deno.readTextFileSync(`${dir}/package.json`));
  if (typeof license !== "string") throw new Error(`the package in '${dir}' states no licence, so it cannot ship`);
  return `Licensed under ${license}. The package contains no licence file; its source is ${
    repository?.url ?? repository
  }.`;
}
