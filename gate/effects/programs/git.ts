import { entries, type FileEntry, type ProgramEntry } from "./entries.ts";

const CHANGES = "discards uncommitted changes";
const STASH_FIRST = "git stash push --include-untracked";
const HISTORY = "erases the history from which Git restores lost commits";
const MOVES = "overwrites an unmerged branch";
const GLOBAL = "changes Git's settings for every repository";
const CONFIG_READS = "--get*|get|--list|-l|list";
/** Settings whose value Git later runs. */
const RUNS_LATER = "core.hooksPath|core.hookspath|core.fsmonitor|core.sshCommand|credential.helper|!*";

/** Git, and the clients of Git hosting services. */
export const GIT: readonly ProgramEntry[] = [
  ...entries("discard", [
    ["git reset", CHANGES, { with: "--hard", loses: "changes", safer: STASH_FIRST }],
    ["git checkout|switch", CHANGES, { with: "-f|--force|--discard-changes", loses: "changes", safer: STASH_FIRST }],
    ["git checkout", CHANGES, { unless: "-b|-B|--orphan|--ours|--theirs", loses: "paths", safer: STASH_FIRST }],
    ["git restore", CHANGES, { with: "-W|--worktree", loses: "paths", safer: STASH_FIRST }],
    ["git restore", CHANGES, { unless: "-S|--staged|--ours|--theirs", loses: "paths", safer: STASH_FIRST }],
    ["git rm", CHANGES, { with: "-f|--force", unless: "--cached|-n", loses: "paths", safer: "git rm --cached" }],
    ["git apply", CHANGES, { with: "-R|--reverse", unless: "--check|--cached|*.patch|*.diff", loses: "changes" }],
    ["git checkout-index", CHANGES, { with: "-f|--force", loses: "changes", safer: STASH_FIRST }],
    ["git read-tree", CHANGES, { with: "--reset -u", loses: "changes", safer: STASH_FIRST }],
    ["git clean", "deletes files that Git does not track", { unless: "-n", loses: "untracked", safer: "git clean -n" }],
    ["git stash drop|clear", "deletes stashed work", { loses: "stash", safer: "git stash list" }],
    ["git branch", "deletes an unmerged branch", { with: "-D", loses: "branch", safer: "git branch -d" }],
    ["git branch", "deletes an unmerged branch", {
      with: "-d|--delete -f|--force",
      loses: "branch",
      safer: "git branch -d",
    }],
    ["git branch", MOVES, { with: "-f|--force|-M|-C", loses: "tip" }],
    ["git checkout|switch", MOVES, { with: "-B|-C|--force-create", loses: "tip" }],
    ["git update-ref", "deletes an unmerged branch", { with: "-d", loses: "branch" }],
    ["git worktree remove", "deletes a work tree with uncommitted changes", {
      with: "-f|--force",
      loses: "worktree",
      safer: "git worktree remove",
    }],
    ["git submodule deinit|update", "discards uncommitted changes in submodules", { with: "-f|--force" }],
    ["git reflog expire|delete|drop", HISTORY, { unless: "-n" }],
    ["git gc", HISTORY, { with: "--prune=now|--prune=all", safer: "git gc" }],
    ["git prune", HISTORY, { unless: "-n", safer: "git gc" }],
    ["git filter-branch|filter-repo", "rewrites the repository's whole history", { unless: "--analyze" }],
    ["git-filter-repo|bfg", "rewrites the repository's whole history", { unless: "--analyze" }],
  ]),
  ...entries("destroy", [
    ["git push", "overwrites history on the remote", {
      with: "-f|--force|+*",
      unless: "-n",
      safer: "git push --force-with-lease",
    }],
    ["git push", "deletes branches or tags on the remote", { with: "-d|--delete|:*|--mirror|--prune", unless: "-n" }],
    ["gh|glab repo|project delete|archive|rename|transfer", "deletes, archives or renames a hosted repository"],
    ["gh|glab repo edit|update", "changes who can see or use a hosted repository", {
      with: "--visibility|--default-branch",
    }],
    ["gh repo sync", "overwrites a branch", { with: "--force" }],
    [
      "gh|glab release|issue|gist|secret|variable|run|label|ssh-key|gpg-key|codespace delete*|remove",
      "deletes something from the hosting service, for everyone",
    ],
    ["gh repo deploy-key add|delete", "changes who can use a hosted repository"],
    ["gh|glab secret|variable set", "changes a hosted repository's secrets or variables"],
    ["gh workflow disable", "switches off a workflow"],
    ["gh pr close", "deletes the pull request's branch", { with: "-d|--delete-branch" }],
    ["gh|glab api", "deletes or replaces something on the server", {
      with: "-X=DELETE|-X=delete|--method=DELETE|-X=PUT|--method=PUT",
    }],
    ["gh api", "changes a hosted repository's settings or branches", {
      with: "-X=PATCH|--method=PATCH",
      unless: "*/issues/*|*/pulls/*|*/comments/*",
    }],
    ["gh api graphql", "deletes or merges something on the server", { with: "*mutation*delete*|*mutation*merge*" }],
  ]),
  ...entries("publish", [
    ["git push", "pushes commits", { unless: "-n" }],
    ["git subtree|lfs|svn push|dcommit", "pushes commits"],
    ["git send-email", "mails patches"],
    ["gh|glab pr|mr merge|accept", "merges a pull request", { unless: "--disable-auto" }],
    ["gh|glab release create|upload|edit", "publishes a release"],
    ["gh api */releases|*/merges", "publishes a release or merges a branch", {
      with: "-f|-F|--*field|--input",
      unless: "-X=GET|--method=GET",
    }],
    ["gh|glab gist|snippet create", "uploads files"],
    ["gh|glab repo create", "publishes a repository", { with: "--push|--public" }],
    ["gh workflow run", "starts a release or deployment", { with: "*eploy*|*elease*|*ublish*|*prod*" }],
    ["hg|jj|sl|svn ** push|dcommit", "pushes commits"],
    ["gt submit|merge", "pushes commits"],
  ]),
  ...entries("outside", [
    ["pre-commit|prek|lefthook|husky install|init", "installs Git hooks, which run later"],
    ["git config", GLOBAL, { with: "--global|--system --unset*|--remove-section" }],
    ["git config * *", GLOBAL, { with: "--global|--system", unless: CONFIG_READS }],
    ["git config * *", "makes Git run a program later", { with: RUNS_LATER, unless: `${CONFIG_READS}|--unset` }],
  ]),
  ...entries("secret", [
    ["git show|cat-file", "shows a committed file of secrets", { with: "*:.env|*:*/.env|*:.env.prod*|*:.env.local" }],
    ["gh auth token", "shows an access token"],
    ["gh|glab auth status", "shows an access token", { with: "-t|--show-token" }],
    ["git credential fill", "shows a stored password"],
  ]),
];

const MESSAGE = "-m|--message";
const GH_TEXT = "-b|--body|-t|--title|-n|--notes|-c|--comment|-d|--desc|--description|-S|--search|-q|--jq|-R|--repo";

/** What Git and `gh` do with their file arguments, for the commands that change no named file in the work tree. */
export const GIT_FILES: readonly FileEntry[] = [
  { run: "git add", with: "-n", operands: "use..." },
  { run: "git add|stage", with: "-A|--all", operands: "commit...", implied: "commit" },
  { run: "git add|stage", operands: "commit..." },
  { run: "git commit|tag|notes|merge", operands: "use...", values: { text: `${MESSAGE}|--author`, use: "-F|--file" } },
  {
    run: "git diff|log|show|status|blame|ls-files|ls-tree|check-ignore|shortlog|rev-parse|rev-list|branch|cat-file",
    operands: "use...",
    values: { write: "--output", text: "--grep|-S|-G|--author|--format|--pretty" },
  },
  { run: "git grep", unless: "-O|--open*", operands: "pattern use...", values: { pattern: "-e" } },
  {
    run: "git clone",
    unless: "-c|--config|-u|--upload-pack|--separate-git-dir|--template",
    operands: "name into",
    values: { text: "-b|--branch|--depth|-o|--origin|--filter|-j|--jobs|--shallow-since", use: "--reference" },
  },
  { run: "git rm", with: "--cached", operands: "use..." },
  { run: "git restore", with: "-S|--staged", unless: "-W|--worktree", operands: "use..." },
  { run: "gh gist create", operands: "send...", values: { text: `${GH_TEXT}|-f|--filename` } },
  {
    run: "gh pr|issue|search create|comment|edit|review|list|view|close|code|issues|prs",
    operands: "text...",
    values: { text: GH_TEXT, read: "-F|--body-file" },
  },
];
