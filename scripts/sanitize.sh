#!/usr/bin/env bash
# Runs the unit tests, and clrscope against real programs, under the address and
# undefined-behaviour sanitizers. `./test.sh --full` calls it, with the test programs built.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cmake -S . -B build/sanitize -G Ninja --log-level=WARNING -DCLRSCOPE_TESTS=ON -DCLRSCOPE_SANITIZE=ON
cmake --build build/sanitize --parallel "$(nproc)" --target clrscope unit_tests
# The agent copies whole stacks, and so the sanitizer's guard bytes between their variables.
echo 'interceptor_via_fun:clrscope::agent::enqueue' >build/sanitize/suppressions
ASAN_OPTIONS=suppressions=$PWD/build/sanitize/suppressions build/sanitize/unit_tests --gtest_brief=1

# A library with the address sanitizer cannot be loaded into a process without it. The unit tests
# cover the agent's unwinder, queue and caches, and the collector's tables.
# The exception storm is left out: it needs a clrscope that keeps up with the program.
cp build/libclrscope_{agent,gc}.so build/sanitize/
CLRSCOPE=$PWD/build/sanitize/clrscope CLRSCOPE_TEST_FULL=1 CLRSCOPE_TEST_RUNTIMES=${CLRSCOPE_TEST_RUNTIMES##* } \
    "$PYTHON" -m pytest -q -m "not soak" --deselect tests/e2e/test_exceptions.py::test_a_storm_has_true_totals \
    tests/e2e/test_{errors,events,exceptions,heap_commands,listings,names,reading,service,stalls,symbols}.py \
    tests/e2e/test_top.py::test_a_meter_that_comes_later_and_a_process_that_ends \
    tests/e2e/test_heap_faults.py::test_{verify_names_the_corrupt_object,a_core_that_lacks_part_of_the_heap,a_cut_core} \
    tests/e2e/test_heap_faults.py::test_{random_damage_never_crashes,a_core_taken_during_a_collection,files_that_are_no_heap} \
    tests/e2e/test_dump_{commands,faults}.py tests/e2e/test_dump_diagnoses.py::test_a_{deadlock,crash} \
    tests/e2e/test_dump_capture.py::test_{a_captured_core_holds_the_heap,dump_on_an_exception} \
    tests/e2e/test_view_{server,recording,selection,heap,dumps,imports}.py \
    tests/e2e/test_{nettrace,etl,minidumps,gcdump,exports,diff}.py \
    tests/e2e/test_{io,requests}.py tests/e2e/test_async.py::test_each_way_in_which_a_chain_ends_or_goes_on \
    tests/e2e/test_{watch,fleet,push}.py \
    tests/e2e/test_gc_run.py tests/e2e/test_gc_check.py::test_a_bug_is_caught \
    tests/e2e/test_harmless.py::test_launch_under_churn \
    tests/e2e/test_live.py::test_every_metric_is_reported_and_exported
