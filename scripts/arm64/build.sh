#!/usr/bin/env bash
# Cross-builds clrscope for arm64 into build/arm64/build. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source scripts/setup.sh

need_packages g++-aarch64-linux-gnu cmake ninja-build pkg-config protobuf-compiler qemu-user-static
command -v npm >/dev/null || need_packages npm
scripts/arm64/root.sh
cmake -S . -B build/arm64/build -G Ninja --log-level=WARNING --toolchain scripts/arm64/toolchain.cmake "$@" >&2
cmake --build build/arm64/build --parallel "$(nproc)" >&2
