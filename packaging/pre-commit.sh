#!/bin/sh
# Runs redress from pre-commit's own clone of this repository, where the first run installs it.
set -eu
here=$(dirname "$0")
"$here/install.sh" "$here/../target/hook"
exec "$here/../target/hook/bin/redress" "$@"
