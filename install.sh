#!/usr/bin/env bash
# Builds clrscope, and installs it under the given folder: by default /usr/local for root, else ~/.local.
set -euo pipefail
((EUID == 0)) && usual=/usr/local || usual=$HOME/.local
prefix=$(realpath -m "${1:-$usual}")
cd "$(dirname "${BASH_SOURCE[0]}")"

./build.sh
cmake --install build --prefix "$prefix" >/dev/null
echo "Installed $prefix/bin/clrscope. This folder is no longer needed." >&2
