// Type-checks the source. Tests carry no annotations, so they are left out.
import { sourceFiles } from "./source_files.ts";

const check = new Deno.Command(Deno.execPath(), { args: ["check", "--quiet", ...sourceFiles()] });
Deno.exit((await check.spawn().status).code);
