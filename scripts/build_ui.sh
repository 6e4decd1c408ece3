#!/usr/bin/env bash
# Bundles ui/ into the given folder, from which the build embeds it in the executable.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/setup.sh

need_node_modules
node ui/bundle.mjs "$1"
