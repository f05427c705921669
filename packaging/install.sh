#!/bin/sh
# Usage: install.sh FOLDER. Puts the redress of this source at FOLDER/bin/redress, unless it is there already.
# That is the release's binary if this commit is a release. Any other commit is compiled.
#   REDRESS_ARCHIVES  the URL of a folder that has this version's archives, in place of the release on GitHub
#   REDRESS_SHA256    the checksums to accept, in place of the one beside the archive
set -eu
# In a git hook these name the user's repository.
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE CDPATH

say() { printf 'redress: %s\n' "$1" >&2; }
fail() { say "$1" && exit 2; }
has() { command -v "$1" >/dev/null; }

mkdir -p "${1:?Name the folder to install in}/bin"
folder=$(cd "$1" && pwd)
source=$(cd "$(dirname "$0")/.." && pwd)
tag=v$(sed -n 's/^version = "\(.*\)"$/\1/p' "$source/Cargo.toml")

repository='' revision=''
if [ -e "$source/.git" ]; then
    repository=$(git -C "$source" config remote.origin.url || true)
    revision=$(git -C "$source" rev-parse HEAD)
    [ -x "$folder/bin/redress" ] && [ "$(cat "$folder/commit" 2>/dev/null)" = "$revision" ] && exit 0
else
    # GitHub unpacks an action at _actions/OWNER/NAME/REF. Its `action_repository` may name an enclosing action.
    case $source in */_actions/*/*/*)
        place=${source##*/_actions/}
        revision=${place#*/*/}
        repository=${GITHUB_SERVER_URL:-https://github.com}/${place%/"$revision"}
        ;;
    esac
fi

is_release() {
    [ -n "$repository" ] || return 1
    [ "$revision" = "$tag" ] ||
        GIT_TERMINAL_PROMPT=0 git ls-remote -- "$repository" "refs/tags/$tag" "refs/tags/$tag^{}" | cut -f1 | grep -qxF "$revision"
}

# It fails if there is no such archive. One that is there and wrong ends the script.
download() {
    case $(uname -sm) in
    'Linux x86_64') target=x86_64-unknown-linux-musl ;;
    'Linux aarch64') target=aarch64-unknown-linux-musl ;;
    'Darwin x86_64') target=x86_64-apple-darwin ;;
    'Darwin arm64') target=aarch64-apple-darwin ;;
    *) return 1 ;;
    esac
    name=redress-$tag-$target
    fetch() { curl --fail --silent --show-error --location --retry 3 --output "$2" --url "$1"; }
    fetch "$1/$name.tar.gz" archive || return 1
    accepted=${REDRESS_SHA256:-$(fetch "$1/$name.tar.gz.sha256" -)} || fail "$name.tar.gz has no checksum beside it"
    actual=$(if has sha256sum; then sha256sum archive; else shasum -a 256 archive; fi | cut -d' ' -f1)
    [ -n "$actual" ] || fail "cannot verify $name.tar.gz. Install sha256sum"
    case $accepted in
    *"$actual"*) ;;
    *) fail "$name.tar.gz has the checksum $actual, which is not the expected one. Nothing was installed" ;;
    esac
    tar -xzf archive || fail "cannot unpack $name.tar.gz"
    binary=$name/redress
}

compile() {
    has cargo || fail "$1, and there is no Rust to compile it. Name a release's tag, or install Rust"
    say "$1, so it is compiled. That takes some minutes."
    # From this empty folder, and without these, the settings of the user's own Rust project do not apply.
    unset RUSTFLAGS CARGO_BUILD_TARGET
    cargo build --locked --release --package redress --manifest-path "$source/Cargo.toml" --target-dir target
    binary=target/release/redress
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
if [ -n "${REDRESS_ARCHIVES:-}" ]; then
    download "${REDRESS_ARCHIVES%/}" || fail "REDRESS_ARCHIVES has no archive of $tag for $(uname -sm)"
elif is_release; then
    site=$(printf %s "$repository" | sed -e 's|^git@\([^:]*\):|https://\1/|' -e 's|/$||' -e 's|\.git$||')
    download "$site/releases/download/$tag" || compile "the release $tag has no archive to be had for $(uname -sm)"
else
    compile "this commit is not the release $tag"
fi
mv -f "$binary" "$folder/bin/redress"
printf '%s\n' "$revision" >"$folder/commit"
