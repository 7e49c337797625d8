// Type-checks the source. Tests carry no annotations, so they are left out. The console's page is checked by itself,
// so that a browser's globals are unknown everywhere else.
import { sourceFiles } from "./source_files.ts";

for (const extension of [".ts", ".tsx"]) {
  const files = sourceFiles().filter((file) => file.endsWith(extension));
  const { code } = await new Deno.Command(Deno.execPath(), { args: ["check", "--quiet", ...files] }).spawn().status;
  if (code !== 0) Deno.exit(code);
}
