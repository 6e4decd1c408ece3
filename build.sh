#!/usr/bin/env bash
# Builds build/clrscope, after installing what that needs. Arguments go to CMake, which keeps them
# for later builds: `--preset dev` for quick rebuilds, and `--preset release` to go back.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"
source scripts/setup.sh

need_packages g++ ccache cmake ninja-build pkg-config protobuf-compiler "${LIBRARIES[@]}"
command -v npm >/dev/null || need_packages npm

cmake -S . -B build -G Ninja --log-level=WARNING "$@" >&2
cmake --build build --parallel "$(nproc)" >&2
