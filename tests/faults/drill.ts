// What the fault drills share: their length, their seed, and what this machine lets them do.
const IS_LONG = Deno.env.get("HEDDLE_FAULTS") === "long";
const SEED = Deno.env.get("HEDDLE_FAULTS_SEED") ?? "1";

export const IS_ROOT = Deno.uid() === 0;

/** A count for `task test`, and one for `task test:faults`. */
export const sized = (short, long) => IS_LONG ? long : short;

/** Declares a drill. Its body gets dice that depend on the seed and the name alone, and gives counts to report. */
export function drill(name, body, { needs = true } = {}) {
  Deno.test({ name: `${name} (seed ${SEED})`, ignore: Deno.build.os === "windows" || !needs }, async () => {
    const counts = await body(diceFor(`${SEED} ${name}`));
    if (IS_LONG && counts !== undefined) console.log(`${name}: ${JSON.stringify(counts)}`);
  });
}

function diceFor(seed) {
  // The Park-Miller generator, whose products stay exact in a double.
  const MODULUS = 2 ** 31 - 1;
  let state = [...seed].reduce((sum, char) => (sum * 131 + char.charCodeAt(0)) % MODULUS, 7) || 1;
  const below = (limit) => Math.floor((state = state * 48_271 % MODULUS) / MODULUS * limit);
  return { below, pick: (items) => items[below(items.length)] };
}

/** Adds one to a count. */
export const count = (counts, key) => void (counts[key] = (counts[key] ?? 0) + 1);

/** Whether a command is there and succeeds. */
export function succeeds(program, ...args) {
  try {
    return new Deno.Command(program, { args }).outputSync().success;
  } catch {
    return false;
  }
}

/** The command that runs another under `ulimit` settings, such as `-t 20`. */
export const limited = (...limits) => [
  "sh",
  "-c",
  `${limits.map((limit) => `ulimit ${limit} && `).join("")}exec "$@"`,
  "sh",
];

/** What a person must never be shown in place of a reason: a stack trace, or the runtime's words for a bug. */
export const CRASH =
  /^\s+at .*:\d+|Uncaught|panicked|Fatal|Cannot read properties|Cannot convert|Cannot destructure|is not a function|is not iterable|call stack size|Invalid (string|array) length|Invalid time value/m;
