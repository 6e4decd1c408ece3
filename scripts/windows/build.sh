#!/usr/bin/env bash
# Cross-builds build/windows/clrscope.exe. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source scripts/setup.sh

need_packages "${WINDOWS_TOOLS[@]}"
command -v npm >/dev/null || need_packages npm
scripts/windows/sources.sh
cmake -S . -B build/windows -G Ninja --log-level=WARNING -Wno-dev -Wno-deprecated \
    --toolchain scripts/windows/toolchain.cmake "$@" >&2
cmake --build build/windows --parallel "$(nproc)" >&2
