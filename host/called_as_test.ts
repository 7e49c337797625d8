import assert from "node:assert/strict";
import { temporaryDir } from "../tools/project.ts";
import { startedPath } from "./called_as.ts";

/** How the program was started, and the path that it must name. `@` stands for the test's directory. */
const STARTS = {
  "an executable started through a symlink": [{ argv0: "@/bin/heddle" }, "@/bin/heddle"],
  "an executable found on PATH": [{ argv0: "heddle", searchPath: "@/none:@/other:@/bin" }, "@/bin/heddle"],
  "an executable told its name by a shim": [{ argv0: "@/bin/heddle", args: ["--called-as=shuttle"] }, "@/bin/heddle"],
  "an executable whose argv[0] names another file": [{ argv0: "@/other/heddle" }, "@/v1/heddle"],
  "an executable that is not on PATH": [{ argv0: "heddle", searchPath: "@/none" }, "@/v1/heddle"],
  "a launcher": [{ isExecutable: false, args: ["--called-as=@/bin/shuttle", "--called-as=heddle"] }, "@/bin/shuttle"],
};

for (const [name, [change, expected]] of Object.entries(STARTS)) {
  Deno.test(`startedPath() of ${name}`, () => {
    using place = temporaryDir();
    const dir = Deno.realPathSync(place.path);
    for (const part of ["bin", "v1", "other"]) Deno.mkdirSync(`${dir}/${part}`);
    for (const part of ["v1", "other"]) Deno.writeTextFileSync(`${dir}/${part}/heddle`, "");
    Deno.symlinkSync("../v1/heddle", `${dir}/bin/heddle`);
    const start = { isExecutable: true, argv0: "deno", args: [], execPath: "@/v1/heddle", searchPath: "", ...change };
    assert.equal(startedPath(JSON.parse(JSON.stringify(start).replaceAll("@", dir))), expected.replace("@", dir));
  });
}
