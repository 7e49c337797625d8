import { entries, LOCAL_URL, type ProgramEntry } from "./entries.ts";

const NODE = "npm|pnpm|yarn|bun";
const PUBLISHES = "publishes a package";
const WITHDRAWS = "withdraws or changes a published package";
const BY_NAME = "runs a script that, by its name, deploys or publishes";
const SHIPPING = "deploy|deploy:prod*|deploy:stag*|deploy-prod*|deploy-stag*|deploy_prod*|publish|publish:npm|release";

/** Package managers and task runners. */
export const PACKAGES: readonly ProgramEntry[] = [
  ...entries("publish", [
    [`${NODE} publish`, PUBLISHES, { unless: LOCAL_URL, safer: "npm publish --dry-run" }],
    ["cargo publish", PUBLISHES, { unless: "-n", safer: "cargo publish --dry-run" }],
    ["yarn npm|workspace|workspaces ** publish", PUBLISHES],
    ["lerna|changeset|deno|jsr|rush|poetry|uv|hatch|flit|pdm|rye|maturin|vsce|ovsx|dbt-hub publish", PUBLISHES],
    ["dart|flutter pub publish", PUBLISHES, { unless: "-n" }],
    ["twine|cabal|stack|conan|anaconda|luarocks|snapcraft|maturin|hf|huggingface-cli upload", PUBLISHES],
    ["setup.py ** upload", PUBLISHES],
    ["gem|nuget|choco|buf push", PUBLISHES],
    ["dotnet|pod nuget|trunk push", PUBLISHES],
    ["mix hex.publish", PUBLISHES],
    ["mvn|mvnw ** deploy|deploy:*|release:perform", PUBLISHES],
    ["gradle|gradlew|sbt ** publish*|*:publish*|uploadArchives", PUBLISHES, { unless: "*Local*|*M2|-m" }],
    ["semantic-release|release-it|np", "makes a release", { unless: "-d|--noop|--preview|--version|--no-publish" }],
    ["goreleaser release", "makes a release", { unless: "--snapshot|--skip=*publish*|--skip-publish" }],
    ["cargo release", "makes a release", { with: "-x|--execute" }],
    [`${NODE} dist-tag add|rm`, "changes which version users install"],
    [`${NODE} run|run-script ${SHIPPING}`, BY_NAME],
    [`yarn|bun|rake|just|task ${SHIPPING}`, BY_NAME, { unless: "-n" }],
    ["pnpm release|deploy:*", BY_NAME],
    // `make release` usually only builds.
    [`make ** ${SHIPPING}`, BY_NAME, { unless: "-n|--just-print|release" }],
    ["deploy.sh|publish.sh|release.sh|deploy-prod.sh|deploy_prod.sh", BY_NAME],
  ]),
  ...entries("destroy", [
    [`${NODE} unpublish|deprecate`, WITHDRAWS],
    [`${NODE}|cargo|gem owner|access|token`, "changes who can publish a package", {
      with: "add|rm|remove|grant|revoke|set|--add|--remove|-a|-r",
    }],
    ["cargo|gem yank", WITHDRAWS],
    ["dotnet|pod nuget|trunk delete|deprecate", WITHDRAWS],
    ["mix hex.retire", WITHDRAWS],
    ["make|just|task ** destroy|tf-destroy|teardown-prod", "runs a script that, by its name, destroys infrastructure", {
      unless: "-n",
    }],
  ]),
  ...entries("download-run", [
    ["deno|uv|pipx run http://*|https://*", "runs a script straight from the network", { unless: LOCAL_URL }],
    ["iex|invoke-expression", "runs a script straight from the network", { with: "*http*" }],
  ]),
];
