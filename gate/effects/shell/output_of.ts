import { parentOf } from "../../../host/paths.ts";
import { LOCAL_URL } from "../programs/entries.ts";
import { DECODERS, FILTERS } from "../programs/wrappers.ts";
import { rootOf } from "../project.ts";
import { baseName, DOWNLOADED, has, isFlag, isOneOf, UNKNOWN } from "../words.ts";
import { type Machine, pathIn, type Reading, type Run } from "./reading.ts";

/** Predicts what a command prints, with {@link UNKNOWN} for whatever cannot be known. */
export function outputOf(run: Run, { files }: Reading, { disk }: Machine): string {
  const { program, args, accesses, input = UNKNOWN } = run;
  const operands = args.filter((word) => !isFlag(word));
  const [first = ""] = operands;
  switch (program) {
    case "echo":
      return `${unescaped(args.slice(Number(/^-[neE]+$/.test(args[0] ?? ""))).join(" "))}\n`;
    case "printf":
      return unescaped(first.includes("%") ? operands.slice(1).join("\n") : first);
    case ":":
    case "true":
    case "cd":
      return "";
    case "pwd":
      return pathIn(run, ".");
    case "mktemp":
      if (has(run, "-p|--tmpdir=*")) return `${accesses[0]?.path ?? first}/tmp.XXXXXX`;
      return first === "" || has(run, "-t|--tmpdir") ? "/tmp/tmp.XXXXXX" : first;
    case "which":
    case "command":
      return first;
    case "dirname":
      return parentOf(first);
    case "basename":
      return baseName(first);
    case "realpath":
    case "readlink":
      return pathIn(run, first);
    case "date":
    case "seq":
      return "0";
    case "ls":
      return (operands.length === 0 ? ["."] : operands).map((path) =>
        path.includes("*") || has(run, "-d") || disk.kind(pathIn(run, path)) === "file" ? path : `${path}/*`
      ).join("\n");
    case "curl":
    case "wget":
    case "http":
    case "https":
    case "xh":
    case "fetch":
      return has(run, LOCAL_URL) ? UNKNOWN : DOWNLOADED;
    case "git":
      if (first === "ls-files" && operands.length > 1 && !has(run, "-x|--exclude")) {
        return operands.slice(1).map((spec) => spec.startsWith("*") ? `./**/${spec}` : `${spec}/**/*`).join("\n");
      }
      return has(run, "--show-toplevel") ? rootOf(pathIn(run, "."), disk) ?? pathIn(run, ".") : UNKNOWN;
  }
  const read = accesses.filter(({ role }) => role === "read").map(({ path }) =>
    path === "/dev/null" ? "" : files.get(pathIn(run, path)) ?? UNKNOWN
  );
  const source = read.length === 0 ? input : read.join("");
  if (isOneOf(program, FILTERS) && !has(run, "-l|--files-with-matches")) return source;
  return isOneOf(program, DECODERS) && source.includes(DOWNLOADED) ? DOWNLOADED : UNKNOWN;
}

function unescaped(text: string): string {
  return text.replaceAll("\\n", "\n");
}
