#!/usr/bin/env bash
# Runs the tests, after installing what they need.
#   ./test.sh                     the unit tests, the end-to-end tests on .NET 10, and a choice of them on 8, 9 and 11
#   ./test.sh PYTEST_ARGS         the unit tests, and those of the above that pytest chooses
#   ./test.sh --full              every stage below; it takes hours, and goes on after a stage has failed
#   ./test.sh --full STAGE...     only these stages
#   ./test.sh --full PYTEST_ARGS  the unit tests, and what pytest chooses from the first three stages
# The stages:
#   runtimes  the unit tests and all end-to-end tests, on an early and a late patch of each runtime
#   soak      hundreds of attaches, and long runs of CLRSCOPE_SOAK_SECONDS (600)
#   install   the packages, also on old hosts, the manifests, and an install from a git URL
#   windows   scripts/windows/test.sh
#   lint      scripts/lint.sh
#   sanitize  scripts/sanitize.sh
#   fuzz      scripts/fuzz.sh
#   arm64     scripts/arm64/test.sh
#   pages     scripts/arm64/test.sh --pages
#   vm        scripts/vm/test.sh
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"
source scripts/test_setup.sh

STAGES=(runtimes soak install windows lint sanitize fuzz arm64 pages vm)

is_stage() {
    [[ " ${STAGES[*]} " == *" $1 "* ]]
}

# Runs the end-to-end tests that a marker expression chooses.
end_to_end() {
    local status=0
    "$PYTHON" -m pytest -q tests/e2e -m "($1) and not alone" --numprocesses 2 --dist loadfile || status=$?
    "$PYTHON" -m pytest -q tests/e2e -m "($1) and alone" || status=$?
    return $status
}

run_stage() {
    case $1 in
    runtimes) build/unit_tests --gtest_brief=1 && end_to_end 'not soak and not install and not windows' ;;
    soak) "$PYTHON" -m pytest -q tests/e2e -m soak --numprocesses 2 --dist loadfile ;;
    install) "$PYTHON" -m pytest -q tests/e2e -m install ;;
    arm64 | vm | windows) "scripts/$1/test.sh" ;;
    pages) scripts/arm64/test.sh --pages ;;
    *) "scripts/$1.sh" ;;
    esac
}

export CLRSCOPE_TEST_RUNTIMES=$LATE_RUNTIMES CLRSCOPE_TEST_OLD_RUNTIME=7.0.20 CLRSCOPE_TEST_FULL=0
stages=()
if [[ ${1:-} == --full ]]; then
    shift
    CLRSCOPE_TEST_RUNTIMES=$ALL_RUNTIMES CLRSCOPE_TEST_FULL=1
    (($#)) || set -- "${STAGES[@]}"
    while (($#)) && is_stage "$1"; do
        stages+=("$1")
        shift
    done
    if ((${#stages[@]} && $#)); then
        echo "'$1' is no stage. The stages are: ${STAGES[*]}" >&2
        exit 2
    fi
fi

need_packages python3-pytest python3-pytest-timeout python3-pytest-xdist lldb-19 linux-perf zstd
# shellcheck disable=SC2086 # a list of words
prepare_programs $CLRSCOPE_TEST_RUNTIMES $CLRSCOPE_TEST_OLD_RUNTIME $MUSL_RUNTIME
scripts/install_consumers.sh
# shellcheck disable=SC2086 # likewise
((!CLRSCOPE_TEST_FULL)) || scripts/install_runtimes.sh $OLD_GLIBC_RUNTIMES ||
    echo "The old glibcs could not be installed with micromamba: the checks on them fail." >&2

if ((${#stages[@]} == 0)); then
    build/unit_tests --gtest_brief=1
    (($# == 0)) || exec "$PYTHON" -m pytest -q tests/e2e "$@"
    end_to_end 'not soak and not install and not windows'
    exit
fi

failed=()
for stage in "${stages[@]}"; do
    SECONDS=0
    run_stage "$stage" || failed+=("$stage")
    echo "The stage $stage took $SECONDS s." >&2
done
if ((${#failed[@]})); then
    echo "These stages failed. To run them again: ./test.sh --full ${failed[*]}" >&2
    exit 1
fi
