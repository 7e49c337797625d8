import type { WrapperEntry } from "./entries.ts";

const DOCKER = "docker|podman|nerdctl";
const CONTAINER_FLAGS = {
  valued: "-*",
  switches: "-i|-t|-d|-T|-P|-q|-it|-ti|-itd|-dit|-dt|-di|-iT|--rm|--init|--privileged|--interactive|--tty|--detach|" +
    "--no-deps|--no-TTY|--build|--service-ports|--read-only|--quiet|--remove-orphans",
  skip: 1,
};
/** Subcommands of pnpm, Yarn and Bun that must not be mistaken for a program to run, such as `rm`. */
const PACKAGE_COMMANDS = "add|install|i|remove|rm|link|unlink|patch|test|env|exec|dlx|run|x|why|info|view|set|create";

/** Programs that run the command in their arguments. */
export const WRAPPERS: readonly WrapperEntry[] = [
  { run: "sudo|doas|pkexec|run0", valued: "-u|-g|-p|-C|-h|-U|-r|-t|-T|--user|--group", dir: "-D|--chdir" },
  { run: "su|runuser|script|sg", line: "-c|-qc|-lc|--command", valued: "-u|-s|-g", afterDashes: true },
  { run: "env", valued: "-u|--unset", dir: "-C|--chdir", line: "-S|--split-string" },
  { run: "command", unless: "-v|-V" },
  { run: "builtin|nohup|setsid|unbuffer|chronic|caffeinate|busybox|noglob|cross-env|winpty|proxychains|torsocks" },
  { run: "exec", valued: "-a" },
  { run: "time", valued: "-f|-o|--format|--output" },
  { run: "nice|ionice|stdbuf", valued: "-n|-c|-i|-o|-e|--adjustment" },
  { run: "timeout|gtimeout", valued: "-s|-k|--signal|--kill-after", skip: 1 },
  { run: "flock", valued: "-w|-E|--timeout", line: "-c|--command", skip: 1 },
  { run: "taskset|chrt|faketime", skip: 1 },
  { run: "strace|ltrace|xvfb-run|sshpass", valued: "-o|-e|-p|-s|-n" },
  { run: "watch", valued: "-n|--interval", joins: true },
  { run: "eval", joins: true },
  { run: "xargs", valued: "-I|-n|-P|-L|-d|-s|-a|-E|--max-args|--max-procs|--delimiter|--arg-file" },
  { run: "parallel", valued: "-j|-n|-N|--jobs" },
  { run: "nix-shell", line: "--run|--command", afterDashes: true },
  { run: "nix develop|shell", valued: "--impure", afterDashes: true },

  // Runners of a project's own tools.
  { run: "npx|pnpx|bunx|uvx", valued: "-p|--package|--from|--with|--python", line: "-c|--call" },
  { run: "npm|pnpm|yarn|bun exec|dlx|x", valued: "-p|--package|-w|--workspace", line: "-c|--call" },
  { run: "pnpm|yarn|bun", valued: "--filter|-F", dir: "-C|--dir|--cwd", unless: PACKAGE_COMMANDS },
  {
    run: "uv|poetry|pipenv|pdm|hatch|rye|pipx|pixi|conda|mamba|micromamba run",
    valued: "-n|--name|-p|--python|--with|--project|--extra|--group|--env-file|--spec|--package",
    dir: "--directory|--cwd",
  },
  { run: "bundle|composer|asdf|pyenv|rbenv|corepack exec" },
  { run: "direnv exec", skip: 1 },
  { run: "dotenv", valued: "-e|-f|-c|-v", unless: "run" },
  { run: "dotenv|dotenvx|doppler|op|infisical|railway|foreman run", valued: "-f|-e|-p|-c|--env*|--project|--config" },
  { run: "mise|aws-vault|chamber exec|x", afterDashes: true },
  { run: "spring|sail" },
  { run: "git submodule foreach", joins: true },
  { run: "git bisect run" },
  { run: "git rebase", line: "-x|--exec", afterDashes: true, with: "-x|--exec" },

  // Runners of a command on another machine or in a container.
  { run: "ssh", valued: "-b|-c|-D|-E|-F|-i|-J|-L|-l|-m|-o|-p|-R|-S|-W", skip: 1, joins: true, place: "remote" },
  { run: `${DOCKER} exec`, ...CONTAINER_FLAGS, place: "remote" },
  { run: `${DOCKER} container|compose exec`, ...CONTAINER_FLAGS, place: "remote" },
  { run: "docker-compose|podman-compose exec", ...CONTAINER_FLAGS, place: "remote" },
  { run: `${DOCKER} run`, ...CONTAINER_FLAGS, place: "container" },
  { run: `${DOCKER} container|compose run`, ...CONTAINER_FLAGS, place: "container" },
  { run: "docker-compose|podman-compose run", ...CONTAINER_FLAGS, place: "container" },
  { run: "kubectl|oc|k exec", afterDashes: true, place: "remote" },
  { run: "kubectl|oc|k run", afterDashes: true, place: "container" },
  { run: "heroku run", valued: "-a|--app|-r|--remote", joins: true, place: "container" },
  { run: "fly|flyctl ssh console", line: "-C|--command", afterDashes: true, place: "remote" },
  { run: "gcloud compute ssh", line: "--command", afterDashes: true, place: "remote" },
  { run: "vagrant ssh", line: "-c|--command", afterDashes: true, place: "remote" },
];

/** Programs that read a shell line from `-c`, a file or their input. */
export const SHELLS = "sh|bash|zsh|dash|ksh|ash|fish|source|.";

/** Programs that run code in another language, with the flags that give them code and other values. */
export const INTERPRETERS: Readonly<Record<string, { code: string; valued?: string }>> = {
  python: { code: "-c", valued: "-W|-X" },
  node: { code: "-e|-p|-pe|--eval|--print", valued: "-r|--require|--import|--loader" },
  tsx: { code: "-e|--eval" },
  ruby: { code: "-e|-ne|-pe", valued: "-r|-I" },
  perl: { code: "-e|-E|-*e", valued: "-I" },
  php: { code: "-r", valued: "-d" },
};

/** Programs whose output is taken to be their input, or some of it. */
export const FILTERS = "cat|tee|sort|uniq|head|tail|grep|egrep|tac|pv";

/** Programs whose output is still from the network if their input was. */
export const DECODERS = "gunzip|gzip|zcat|xz|bzip2|base64|tar|sed|awk|tr|cut|jq|envsubst";
