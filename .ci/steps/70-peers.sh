#!/usr/bin/env bash
# Runs tests/peers against DeadBolt, sd, quipu and caboodle themselves. They are built once, unoptimised, and kept
# outside the checkout.
peers=${HEDDLE_PEERS:-${XDG_CACHE_HOME:-$HOME/.cache}/heddle-peers}
install_crate() {
  # One target directory lets the crates share their dependencies. Cargo skips a crate that is installed already.
  CARGO_TARGET_DIR=$peers/target CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0 \
    cargo install --quiet --debug --locked --root "${root:-$peers}" "$@"
}
install_crate n11-deadbolt@2.0.0
install_crate tambo@0.8.0 # caboodle
install_crate seeds-ai@0.4.2
install_crate quipu-ai@0.16.6 --bin quipu-server --no-default-features --features shacl,onnx,server

# caboodle compiles its manifests in, so a second copy is built with ours, as docs/install.md tells users to.
manifest=$(sed -E "s|\{\{repository\}\}|owner/name|; s|\{\{version\}\}|$(dist/heddle version | cut -d ' ' -f 2)|
  s|\{\{sha256 [^}]*\}\}|$(printf '%064d' 0)|" tools/caboodle_member.toml.tmpl)
if [ "$manifest" != "$(cat "$peers/with-heddle/shuttle.toml" 2>/dev/null)" ]; then
  cargo info --quiet tambo@0.8.0 >/dev/null
  crates=("${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/tambo-0.8.0.crate)
  tar -xzf "${crates[0]}" -C "$peers"
  echo "$manifest" >"$peers/tambo-0.8.0/members/shuttle.toml"
  root=$peers/with-heddle install_crate --path "$peers/tambo-0.8.0" --bin caboodle
  echo "$manifest" >"$peers/with-heddle/shuttle.toml"
fi
rm -rf "$peers/target" "$peers/tambo-0.8.0"
[ -d "$peers/python" ] || python3 -m venv "$peers/python"
"$peers/python/bin/pip" install --quiet --disable-pip-version-check n11-deadbolt-client==2.0.0

PATH="$peers/bin:$peers/python/bin:$PATH" CABOODLE_WITH_HEDDLE=$peers/with-heddle/bin/caboodle \
  deno test -A --no-check --parallel tests/peers
