#!/usr/bin/env bash
# Fuzzes every parser, or those that are named, under the sanitizers, for FUZZ_SECONDS each.
# `./test.sh --full` calls it, with the test programs built. Failing inputs are left in build/fuzz.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/test_setup.sh

need_packages clang-19 libclang-rt-19-dev
cmake -S . -B build/fuzz -G Ninja --log-level=WARNING -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 \
    -DCLRSCOPE_TESTS=ON -DCLRSCOPE_SANITIZE=ON -DCMAKE_CXX_FLAGS="-fsanitize=fuzzer-no-link -w"
cmake --build build/fuzz --parallel "$(nproc)" --target fuzz
[[ -f build/fuzz/corpus/pdb/probe ]] ||
    PYTHONPATH=$PYTHONPATH:tests/e2e "$PYTHON" tests/fuzz/seeds.py "${LATE_RUNTIMES##* }" build/fuzz/corpus

# A file of at most 256 kB that takes 10 s or 1 GB has got past a limit.
fuzz() {
    cd build/fuzz
    if FUZZ_TARGET=$1 ./fuzz "corpus/$1" -max_total_time="${FUZZ_SECONDS:-60}" -max_len=262144 -timeout=10 \
        -malloc_limit_mb=1024 -rss_limit_mb=3072 -artifact_prefix="$1-" 2>"$1.log"; then
        echo "$1: $(grep DONE "$1.log")"
    else
        tail -n 60 "$1.log"
        return 1
    fi
}
export -f fuzz
(($# > 0)) || set -- nettrace etl gcdump folded speedscope chrome perf pprof pprof_text recording snapshot core \
    minidump pdb
# shellcheck disable=SC2016 # the inner shell expands it
printf '%s\n' "$@" | xargs -P "$(nproc)" -n 1 bash -c 'fuzz "$0"'
