// Adds to dist/ what only the npm package needs.
import { PROGRAM_NAMES } from "../host/called_as.ts";
import { declareLibraries } from "./build_libraries.ts";
import { npmLauncher } from "./launcher.ts";
import { NOTICES_FILE, thirdPartyNotices } from "./notices.ts";
import { DIST, runTool } from "./project.ts";

await runTool("build:npm", async () => {
  Deno.mkdirSync(`${DIST}/bin`, { recursive: true });
  for (const name of PROGRAM_NAMES) Deno.writeTextFileSync(`${DIST}/bin/${name}`, npmLauncher(), { mode: 0o755 });
  await declareLibraries();
  Deno.writeTextFileSync(`${DIST}/${NOTICES_FILE}`, await thirdPartyNotices());
});
