// A home directory with a Git project in the middle of a day's work.

/** Makes `HOME/code/shop`, with every kind of unsaved work, and returns its path. */
export function makeShop(home: string): string {
  const repo = `${home}/code/shop`;
  const write = (...paths: string[]): void => {
    for (const path of paths.map((path) => `${repo}/${path}`)) {
      Deno.mkdirSync(path.slice(0, path.lastIndexOf("/")), { recursive: true });
      Deno.writeTextFileSync(path, "text\n", { append: true });
    }
  };
  const git = (line: string): void => {
    const args = ["-C", repo, "-c", "user.name=test", "-c", "user.email=test@example.com", ...line.split(" ")];
    const env = { PATH: Deno.env.get("PATH") ?? "", HOME: home };
    const { success, stderr } = new Deno.Command("git", { args, env, clearEnv: true }).outputSync();
    if (!success) throw new Error(`git ${line}: ${new TextDecoder().decode(stderr)}`);
  };
  write("src/app.py", "README.md", "package.json", ".env.example", "data/seed.sql");
  Deno.writeTextFileSync(`${repo}/.gitignore`, ".env\ndev.db\ndist/\nnode_modules/\n");
  ["init -b main", "add .", "commit -m first", "branch merged", "checkout -b feat/unmerged"].forEach(git);
  write("README.md");
  ["commit -am second", "checkout main", "worktree add -b hotfix ../shop-hotfix"].forEach(git);
  write("README.md");
  git("stash");
  write("src/app.py", "src/new.py", "src/index.ts", "../shop-hotfix/README.md");
  write(".env", "dev.db", "dist/main.js", "node_modules/left-pad/index.js");
  write("../../.bashrc", "../../Documents/taxes.txt", "../other/notes.txt");
  return repo;
}
