import { checkCases } from "../../../tests/effects/check_cases.ts";

checkCases("package managers", {
  publish: String.raw`
    npm publish --access public
    pnpm -r publish
    yarn npm publish
    cargo +nightly publish
    python3 -m twine upload dist/*
    uv publish
    gem push a.gem
    ./mvnw clean deploy
    ./gradlew publish
    npx semantic-release
    npm run deploy
    make deploy
    ./scripts/deploy.sh prod`,
  destroy: String.raw`
    npm unpublish shop@1.0.0
    cargo yank --version 1.0.0`,
  none: String.raw`
    npm publish --dry-run; npm pack; npm view publish; npm i -D np; npm run build; npm version patch
    cargo publish --dry-run; twine check dist/*; ./gradlew publishToMavenLocal; mvn install
    pnpm install --frozen-lockfile; yarn remove left-pad; pnpm rm src; pip uninstall -y a
    make -n deploy; make clean; make release; cat deploy.sh; shellcheck scripts/deploy.sh`,
});
