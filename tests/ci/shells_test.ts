// Needs tmux, zsh and fish. Each shell is given its script as the docs say, and a real press of the Tab key.
import assert from "node:assert/strict";
import { runIn } from "../release/assets.ts";
import { eventually, sandbox } from "../sandbox.ts";

const SETUPS = {
  "bash": ["bash --norc", 'eval "$(heddle completions bash)"'],
  "zsh, sourced": ["zsh -f", "autoload -U compinit; compinit -u; source <(heddle completions zsh)"],
  "zsh, from fpath": ["zsh -f", "heddle completions zsh > _heddle; fpath+=$PWD; autoload -U compinit; compinit -u"],
  "fish": ["fish --no-config --private", "heddle completions fish | source"],
};

for (const [name, [shell, setup]] of Object.entries(SETUPS)) {
  Deno.test(`${name} completes commands, flags, choices and files`, async () => {
    // A shell that saved its history on the way out would write in the sandbox while that is being removed.
    await using box = sandbox({ SHELL: "/bin/sh", LANG: "C.UTF-8", HISTFILE: "/dev/null" });
    box.bin("heddle");
    box.bin("deadbolt");
    box.file("ticket.json", "");
    box.env.PATH = `${box.dir}/bin:${box.env.PATH}`;
    const tmux = (...args) => runIn(box, ["tmux", "-S", `${box.dir}/tmux`, "-f", "/dev/null", ...args]);
    const shows = (text) => eventually(async () => (await tmux("capture-pane", "-p")).stdout.includes(text));
    assert.equal((await tmux("new-session", "-d", "-x", "160", "-y", "50", shell)).code, 0);
    try {
      await tmux("send-keys", `${setup}; printf 'rea%s\\n' dy`, "Enter");
      await shows("ready");
      for (
        const [typed, completed] of [
          ["heddle reco", "heddle reconcile"],
          ["deadbolt kill --ag", "deadbolt kill --agent"],
          ["heddle gate outcome c1 ca", "outcome c1 cancelled"],
          ["deadbolt credential issue --scope=li", "--scope=lineage"],
          ["heddle define tick", "define ticket.json"],
        ]
      ) {
        await tmux("send-keys", "C-u", typed, "Tab");
        await shows(completed);
      }
    } finally {
      await tmux("kill-server");
    }
  });
}
