// Asks a repository what a Git command would throw away.
import type { Disk } from "./disk.ts";
import type { Loss } from "./programs/entries.ts";
import { rootOf } from "./project.ts";
import { pathIn, type Run } from "./shell/reading.ts";
import { splitArguments } from "./split_arguments.ts";
import { has, isOneOf, UNKNOWN } from "./words.ts";
import { selects, type Unsaved, unsavedIn } from "./work_tree.ts";

const VALUED = "-s|--source|-e|--exclude|--conflict";

/** Returns the files, stashes or branches that a command would lose, or undefined if that cannot be determined. */
export async function gitLosses(
  loss: Loss,
  run: Run,
  rest: readonly string[],
  disk: Disk,
): Promise<string[] | undefined> {
  const { operands, values } = splitArguments(rest, { takesValue: (flag) => isOneOf(flag, VALUED) });
  const dir = pathIn(run, loss === "worktree" ? operands[0] ?? "." : ".");
  const root = run.place === undefined && disk.kind(dir) === "dir" ? rootOf(disk.real(dir), disk) : undefined;
  // A single operand of `checkout` is nearly always a branch, and Git refuses a switch that would lose work.
  const isSwitch = run.args[0] === "checkout" && !has(run, "--|-p|--patch") && operands.length === 1 &&
    !/^[.:]|\*|\/$/.test(operands[0] ?? "") && disk.kind(pathIn(run, operands[0] ?? "")) === undefined;
  if (loss === "paths" && isSwitch) return [];
  if (root === undefined) return undefined;
  const lines = async (...args: string[]) => (await disk.git(root, args))?.split("\n").filter((line) => line !== "");

  if (loss === "stash") {
    const stashes = await lines("rev-list", "--walk-reflogs", "--ignore-missing", "refs/stash", "--");
    const names = stashes?.map((_, at) => `stash@{${at}}`);
    return run.args.includes("clear") || names?.length === 0 ? names : [operands[0] ?? "stash@{0}"];
  }
  if (loss === "branch" || loss === "tip") {
    if (has(run, "-r|--remotes")) return [];
    const renames = run.args[0] === "branch" && has(run, "-m|-M|-c|-C");
    const named = loss === "branch" ? operands : renames ? operands.slice(-1) : operands.slice(0, 1);
    if (named.some((name) => name.includes(UNKNOWN))) return loss === "tip" ? [] : undefined;
    const names = named.map((name) => name.replace(/^refs\/heads\//, ""));
    const existing = await lines("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads");
    if (existing === undefined) return undefined;
    const others = [...names.map((name) => `--exclude=${name}`), "--branches", "--remotes", "--tags"];
    // Moving the current branch is a reset, which the reflog keeps.
    if (loss === "tip") others.push("HEAD");
    const lost: string[] = [];
    for (const name of names.filter((name) => existing.includes(name))) {
      if ((await lines("rev-list", "-1", `refs/heads/${name}`, "--not", ...others, "--"))?.length !== 0) {
        lost.push(name);
      }
    }
    return lost;
  }

  const here = { dirs: [disk.real(dir)] };
  const specs = operands.map((spec) => /^:|\uE000/.test(spec) ? root : pathIn(here, spec).replace("/*", "/**/*"));
  const everywhere = loss === "untracked" ? [pathIn(here, ".")] : [root];
  const paths = isOneOf(loss, "changes|worktree") || specs.length === 0 ? everywhere : specs;
  const kept = values.filter(([flag]) => isOneOf(flag, "-e|--exclude")).map(([, name]) => `${root}/**/${name}`);
  const states = statesLost(loss, run, operands);
  return (await unsavedIn(root, disk))?.filter(({ path, state }) =>
    states.includes(state) && paths.some((glob) => selects(glob, path, true)) &&
    !kept.some((glob) => selects(glob, path, true))
  ).map(({ path }) => path);
}

function statesLost(loss: Loss, run: Run, operands: readonly string[]): Unsaved["state"][] {
  if (loss === "worktree") return ["staged", "changed", "untracked"];
  if (loss === "untracked") {
    return has(run, "-X") ? ["ignored"] : has(run, "-x") ? ["untracked", "ignored"] : ["untracked"];
  }
  const namesCommit = run.args[0] === "checkout" && operands.length > 1 && run.args[1] !== "--";
  return loss === "changes" || namesCommit || has(run, "-S|--staged|rm") ? ["staged", "changed"] : ["changed"];
}
