import { ASSET_FILES } from "../app/console/assets.ts";
import { capture, ROOT } from "./project.ts";

/** The entry point of the console's page. */
export const PAGE_ENTRY = "app/console/page/main.tsx";
const STYLES = ["base", "frame", "review", "screens"];

/** Writes the console's script and style sheet into `dir`. */
export async function bundlePage(dir: string): Promise<void> {
  const bundle = [Deno.execPath(), "bundle", "--quiet", "--minify", "--platform=browser", PAGE_ENTRY] as const;
  Deno.writeTextFileSync(`${dir}/${ASSET_FILES.script}`, (await capture(bundle, { cwd: ROOT })).stdout);
  const styles = STYLES.map((name) => Deno.readTextFileSync(`${ROOT}/app/console/page/${name}.css`));
  Deno.writeTextFileSync(`${dir}/${ASSET_FILES.style}`, styles.join("\n"));
}
