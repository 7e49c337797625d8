#!/bin/sh
# Installs a release of Heddle on Linux or macOS. Until the last step, nothing that is installed changes.
set -eu

# A release fills this in.
repository=

usage() {
  cat <<'TEXT'
usage: sh install.sh [--repository OWNER/NAME] [--version X.Y.Z] [--prefix DIR] [--replace]
       sh install.sh --from URL|DIR [--prefix DIR] [--replace]

  --repository  The GitHub repository that publishes the releases
  --version     The release to take; the latest by default
  --from        A mirror or a directory that holds checksums.txt and the archives
  --program     An executable to install as it is, in place of a release
  --prefix      Install into DIR/bin; ~/.local by default
  --replace     Also take over a name that belongs to another program
TEXT
}

fail() {
  printf 'install.sh: %s\n' "$1" >&2
  exit 1
}

parse() {
  version='' from='' program='' prefix=${HOME:+$HOME/.local} replace=''
  while [ $# -gt 0 ]; do
    case $1 in
      -h | --help) usage && exit 0 ;;
      --replace) replace=yes && shift && continue ;;
      --*=*) flag=${1%%=*} value=${1#*=} ;;
      *) flag=$1 value=${2-} && shift ;;
    esac
    case $flag in
      --repository) repository=$value ;;
      --version) version=${value#v} ;;
      --from) from=${value%/} ;;
      --program) program=$value ;;
      --prefix) prefix=$value ;;
      *) fail "unknown argument '$flag' (--help lists them)" ;;
    esac
    [ -n "$value" ] || fail "$flag needs a value"
    shift
  done
  [ -n "$prefix" ] || fail "HOME is not set; give --prefix DIR"
  [ -z "$from$program" ] || return 0
  [ -n "$repository" ] || fail "say where the releases are, with --repository OWNER/NAME or --from URL"
  from=https://github.com/$repository/releases/latest/download
  [ -z "$version" ] || from=https://github.com/$repository/releases/download/v$version
}

target() {
  case $(uname -m) in
    x86_64 | amd64) cpu=x86_64 ;;
    aarch64 | arm64) cpu=aarch64 ;;
    *) fail "there is no release for $(uname -m) processors" ;;
  esac
  case $(uname -s) in
    Linux) echo "$cpu-unknown-linux-gnu" ;;
    Darwin) echo "$cpu-apple-darwin" ;;
    *) fail "this script is for Linux and macOS; on Windows, unpack the release's zip" ;;
  esac
}

# The checksums come the same way as the archive, so that way must not be open to others.
fetch() {
  case $from in
    https://*) curl -fsSL --proto-redir =https -o "$stage/$1" "$from/$1" ;;
    *://*)
      printf '%s\n' "$from" | grep -Eq '^http://(127\.0\.0\.1|localhost)(:[0-9]+)?(/|$)' ||
        fail "'$from' is neither https nor on this machine"
      curl -fsS --noproxy '*' -o "$stage/$1" "$from/$1"
      ;;
    *) cp -- "$from/$1" "$stage/$1" ;;
  esac || fail "cannot get $from/$1"
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

download() {
  target=$(target)
  fetch checksums.txt
  line=$(grep -E "^[0-9a-f]{64} [ *]heddle-v${version:-[0-9.]+}-$target\.tar\.gz\$" "$stage/checksums.txt") ||
    fail "$from/checksums.txt names no archive${version:+ of $version} for $target"
  [ "$(printf '%s\n' "$line" | wc -l)" -eq 1 ] || fail "$from/checksums.txt names several archives; give --version"
  archive=${line##*[ *]}
  fetch "$archive"
  [ "$(sha256 <"$stage/$archive")" = "${line%% *}" ] ||
    fail "$archive does not have the checksum that checksums.txt gives; nothing was installed"
  tar -xzf "$stage/$archive" -C "$stage" || fail "cannot unpack $archive"
  unpacked=$stage/${archive%.tar.gz}
  program=$unpacked/shuttle
  mkdir -p "$prefix/share/doc/heddle"
  cp "$unpacked/LICENSE" "$unpacked/THIRD-PARTY-NOTICES.txt" "$prefix/share/doc/heddle"
}

is_free() {
  [ ! -d "$bin/$1" ] && { [ -n "$replace" ] || { [ ! -e "$bin/$1" ] && [ ! -L "$bin/$1" ]; }; }
}

# Whether a name is this program, of any version.
is_ours() {
  [ ! -d "$bin/$1" ] && "$bin/$1" --called-as=heddle --help 2>/dev/null </dev/null | grep -qF "The \`heddle\` CLI"
}

# Each name is put in place by a rename, so a running sidecar is not disturbed. The other two are hard links to
# `heddle`: a script that resolves a symlink would end up calling the wrong name.
promote() {
  cp -- "$program" "$stage/heddle"
  chmod 755 "$stage/heddle"
  installed=$("$stage/heddle" version) || fail "the new program does not run on this machine; nothing was installed"
  is_free heddle || is_ours heddle ||
    fail "$bin/heddle is another program, or is broken; give --replace, or another --prefix"
  sync "$stage/heddle"
  for name in shuttle deadbolt; do
    if is_free $name || is_ours $name; then
      ln "$stage/heddle" "$stage/$name" 2>/dev/null || cp -p "$stage/heddle" "$stage/$name"
      mv -f "$stage/$name" "$bin/$name"
    else
      echo "left $bin/$name, which is another program; --replace takes that name over"
    fi
  done
  mv -f "$stage/heddle" "$bin/heddle"
  echo "installed $installed as $bin/heddle"
  case :$PATH: in *":$bin:"*) ;; *) echo "$bin is not on your PATH yet; add it with: export PATH=\"$bin:\$PATH\"" ;; esac
}

# Nothing runs before this last line, so a script that was cut off on its way does nothing.
main() {
  parse "$@"
  umask 022
  mkdir -p -- "$prefix/bin" || fail "cannot write to $prefix; give another --prefix"
  bin=$(CDPATH='' cd -- "$prefix/bin" && pwd)
  # A rename is atomic only within one file system.
  stage=$(mktemp -d "$bin/.heddle.XXXXXX") || fail "cannot write to $bin; give another --prefix"
  trap 'rm -rf "$stage"' EXIT
  trap 'exit 1' HUP INT TERM
  [ -n "$program" ] || download
  promote
}

main "$@"
