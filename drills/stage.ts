import { Failure } from "../host/failure.ts";

/** Matches every variable that could point the program to state, a server or a secret outside the stage. */
const OUTSIDE = /^(DEADBOLT|HEDDLE|SHUTTLE|QUIPU|CAMAYOC)_/i;

/** How a run of the program ended. */
export interface RunResult {
  code: number;
  stdout: string;
  stderr: string;
}

/** A temporary directory in which the real program is run, apart from the user's own state. */
export class Stage implements Disposable {
  readonly dir: string;
  /** The whole environment of what runs on the stage. */
  readonly env: Record<string, string>;
  readonly command: readonly [string, ...string[]];

  constructor(command: readonly [string, ...string[]], dirPrefix: string) {
    this.command = command;
    this.dir = Deno.realPathSync(Deno.makeTempDirSync({ prefix: dirPrefix }));
    const inherited = Object.entries(Deno.env.toObject()).filter(([name]) => !OUTSIDE.test(name));
    this.env = { ...Object.fromEntries(inherited), HEDDLE_HOME: `${this.dir}/state` };
  }

  /** Starts the program. `args` is a list, or a line that is split on spaces. */
  spawn(args: string | readonly string[], env: Record<string, string> = {}): Deno.ChildProcess {
    const [program, ...first] = this.command;
    return new Deno.Command(program, {
      args: [...first, ...typeof args === "string" ? args.split(" ") : args],
      ...{ cwd: this.dir, clearEnv: true, env: { ...this.env, ...env } },
      ...{ stdin: "null", stdout: "piped", stderr: "piped" },
    }).spawn();
  }

  /** Runs the program to its end. */
  async attempt(args: string | readonly string[], env?: Record<string, string>): Promise<RunResult> {
    const { code, stdout, stderr } = await this.spawn(args, env).output();
    return { code, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
  }

  /**
   * Runs the program and returns its stdout.
   * @throws {Failure} when it fails.
   */
  async run(args: string | readonly string[]): Promise<string> {
    const { code, stdout, stderr } = await this.attempt(args);
    if (code === 0) return stdout;
    throw new Failure("drill_failed:fixture", `\`${args}\` exited ${code}: ${stderr.trim() || stdout.trim()}`);
  }

  /** Writes a file in the stage's directory, and returns its path. */
  write(name: string, text: string): string {
    Deno.writeTextFileSync(`${this.dir}/${name}`, text);
    return `${this.dir}/${name}`;
  }

  [Symbol.dispose](): void {
    Deno.removeSync(this.dir, { recursive: true });
  }
}
