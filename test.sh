#!/usr/bin/env bash
# Runs the tests, after installing what they need.
#   ./test.sh          everything on .NET 10, and a smoke set on 8, 9 and 11
#   ./test.sh --full   adds an early and a late patch of each runtime, lint, sanitizers, fuzzing, soaks and arm64
# Other arguments go to pytest, and then only the unit tests and what pytest chooses run.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"
source scripts/test_setup.sh

export CLRSCOPE_TEST_RUNTIMES=$LATE_RUNTIMES CLRSCOPE_TEST_OLD_RUNTIME=7.0.20 CLRSCOPE_TEST_FULL=0
if [[ ${1:-} == --full ]]; then
    shift
    CLRSCOPE_TEST_RUNTIMES=$ALL_RUNTIMES CLRSCOPE_TEST_FULL=1
    need_packages postgresql
fi

need_packages python3-pytest python3-pytest-xdist lldb-19
# shellcheck disable=SC2086 # a list of words
prepare_programs $CLRSCOPE_TEST_RUNTIMES $CLRSCOPE_TEST_OLD_RUNTIME $MUSL_RUNTIME
scripts/install_consumers.sh
build/unit_tests --gtest_brief=1

if (($#)); then
    exec "$PYTHON" -m pytest -q tests/e2e "$@"
fi

status=0
"$PYTHON" -m pytest -q tests/e2e -m 'not alone' --numprocesses 2 --dist loadfile || status=$?
"$PYTHON" -m pytest -q tests/e2e -m alone || status=$?
if ((CLRSCOPE_TEST_FULL)); then
    for stage in scripts/{lint,sanitize,fuzz,arm64/test}.sh; do
        "$stage" || { status=$? && echo "$stage failed." >&2; }
    done
fi
exit $status
