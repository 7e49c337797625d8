// Each script only calls `completions next`, so a saved copy keeps working after an upgrade.
import { write } from "../../host/output.ts";
import { type Command, defineCommand } from "../command.ts";

const SHELLS = {
  bash: {
    home: "~/.local/share/bash-completion/completions/heddle",
    script: `_heddle() {
  local word _
  COMPREPLY=()
  while IFS=$'\\t' read -r word _; do
    COMPREPLY+=("$word")
  done < <(heddle completions next -- "\${COMP_WORDS[@]:0:COMP_CWORD+1}" 2>/dev/null)
}
complete -o default -F _heddle heddle shuttle deadbolt
`,
  },
  zsh: {
    home: "~/.zfunc/_heddle",
    script: `#compdef heddle shuttle deadbolt
_heddle() {
  local -a found
  found=(\${(f)"$(heddle completions next -- "\${(@)words[1,CURRENT]}" 2>/dev/null)"})
  found=(\${found%$'\\t'})
  if (( $#found )); then
    found=(\${found/$'\\t'/:})
    _describe heddle found
  else
    _files
  fi
}
# It is either loaded from fpath, to complete at once, or sourced.
if [[ $funcstack[1] == _heddle ]]; then _heddle; else compdef _heddle heddle shuttle deadbolt; fi
`,
  },
  fish: {
    home: "~/.config/fish/completions/heddle.fish",
    script: `function __heddle_next
    set -l current (commandline -ct)
    heddle completions next -- (commandline -opc) "$current" 2>/dev/null | string match '*'
    or __fish_complete_path "$current"
end
for name in heddle shuttle deadbolt
    complete -c $name -f -a '(__heddle_next)'
end
`,
  },
};

/** Returns the command that prints one shell's script. */
export function scriptCommand(shell: keyof typeof SHELLS): Command {
  const { home, script } = SHELLS[shell];
  return defineCommand({
    brief: `Print the completion script for ${shell}`,
    examples: [`completions ${shell} > ${home}`],
    run: () => write(script),
  });
}
