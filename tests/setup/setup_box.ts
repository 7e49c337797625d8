// An empty home with no coding agent on PATH, and the means to look at its files and to answer a question.
import { hookBox } from "../hooks/hook_box.ts";

export const POLICY = ".config/heddle/policy.jsonc";

export async function setupBox(files = {}) {
  const box = await hookBox(null);
  box.env.PATH = "/usr/bin:/bin";
  for (const [name, content] of Object.entries(files)) {
    Deno.mkdirSync(`${box.dir}/${name}`.replace(/\/[^/]*$/, ""), { recursive: true });
    if (!name.endsWith("/")) box.file(name, content);
  }

  /** The mode and bytes of everything in the home, but for the program and the gate's state. */
  function snapshot(dir = "") {
    const names = [...Deno.readDirSync(box.dir + dir)].map(({ name }) => `${dir}/${name}`).sort();
    return names.filter((name) => !/^\/(bin|\.deadbolt)$/.test(name)).flatMap((name) => {
      const { isDirectory, mode } = Deno.statSync(box.dir + name);
      return isDirectory ? [[name], ...snapshot(name)] : [[name, mode, Deno.readFileSync(box.dir + name).join()]];
    });
  }

  return {
    ...box,
    snapshot,
    read: (name) => Deno.readTextFileSync(`${box.dir}/${name}`),
    /** Runs the program on a terminal, and types an answer. */
    answer: (line, answer) =>
      box.run([], { under: ["sh", "-c", `script -qec "$0 ${line}" /dev/null`], input: `${answer}\n` }),
  };
}

/** Whether `script` takes the flags that `answer` gives it. */
export const HAS_TERMINAL = Deno.build.os === "linux";
