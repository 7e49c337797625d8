// The bundler makes a file of each set of modules that the same commands share. A command then loads some fifty small
// files, which costs more than their code does. So the bundler runs twice, and the second run merges the files that are
// loaded together.
import { Failure } from "../host/failure.ts";
import { capture, namesIn, ROOT } from "./project.ts";

/** The modules, by file name, that are loaded by the two start-ups that matter most: a workflow step and a hook. */
const STEP = ["start", "advance"];
const HOOK = ["hook", "open_gate"];
/** What a hook also loads before a tool call, but not after one. */
const INSPECTION = ["inspect_call"];

/** Bundles the program into `dir`, split so that a command loads few files and little that it does not need. */
export async function bundleProgram(dir: string): Promise<void> {
  const parts = Deno.makeTempDirSync({ prefix: "heddle-parts-" });
  try {
    await bundle(["--outdir", parts, "main.ts"], ROOT);
    joinChunks(parts);
    await bundle(["--no-config", "--minify", "--outdir", dir, "main.js"], parts);
  } finally {
    Deno.removeSync(parts, { recursive: true });
  }
}

async function bundle(args: string[], cwd: string): Promise<void> {
  await capture([Deno.execPath(), "bundle", "--quiet", "--code-splitting", ...args], { cwd });
}

/**
 * Makes each entry point that needs part of a group of chunks import all of it. The same entry points then reach every
 * chunk in the group, so the second run merges them.
 */
function joinChunks(dir: string): void {
  const imports = new Map(
    namesIn(dir).map((name) => {
      const found = Deno.readTextFileSync(`${dir}/${name}`).matchAll(
        /^(?:import|import .* from|} from) "\.\/(.+)";$/gm,
      );
      return [name, Array.from(found, ([, path = ""]) => path)];
    }),
  );
  const chunksUnder = (entries: string[]): Set<string> => {
    const reached = new Set(entries.flatMap((entry) => imports.get(entry) ?? []));
    for (const name of reached) imports.get(name)?.forEach((path) => reached.add(path));
    return reached;
  };
  const entries = [...imports.keys()].filter((name) => !name.startsWith("chunk-"));
  const named = (modules: string[]): Set<string> => chunksUnder(modules.map((module) => entryOf(module, entries)));
  const [core, step, hook] = [chunksUnder(["main.js"]), named(STEP), named(HOOK)];
  const shared = step.intersection(hook);
  // A group's members import only from it and from those after it.
  const inspection = named(INSPECTION).difference(step).difference(hook);
  const groups = [inspection, step.difference(shared), hook.difference(shared), shared, core]
    .map((group) => group === core ? group : group.difference(core));
  for (const entry of entries) {
    for (const group of groups) {
      if (!chunksUnder([entry]).isDisjointFrom(group)) imports.get(entry)?.push(...group);
    }
    const lines = imports.get(entry)?.map((path) => `import "./${path}";\n`) ?? [];
    Deno.writeTextFileSync(`${dir}/${entry}`, lines.join(""), { append: true });
  }
}

function entryOf(module: string, entries: string[]): string {
  const [entry, ...others] = entries.filter((name) => name.startsWith(`${module}-`));
  if (entry !== undefined && others.length === 0) return entry;
  throw new Failure("failed", `not exactly one lazily loaded module is named ${module}.ts; update bundle_program.ts`);
}
