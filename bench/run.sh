#!/usr/bin/env bash
# Runs the benchmarks, or those that are named: truth, fixed_rate, service, overhead, footprint,
# allocations, allocation_cost, leaks, planted, waiting_cost, heap_pause, heap_service, heap_speed,
# dump_speed, view_speed, import_speed, etl_speed, collector_cost, async_truth, async_cost, watch_cost,
# watch_long, fleet_query, call_edges, call_lines, deep_stacks, attach_growth, accuracy, purposes,
# healthy, io_truth, diagnosis, service_cost, program_cost, regions.
# Run it on an idle machine. The results are Markdown tables.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/test_setup.sh

runtime=${RUNTIME:-${LATE_RUNTIMES##* }}
# shellcheck disable=SC2086 # a list of words
prepare_programs "$runtime" $LATE_RUNTIMES
(($# > 0)) || set -- truth fixed_rate service overhead footprint allocations allocation_cost leaks planted \
    waiting_cost heap_pause heap_service heap_speed dump_speed view_speed import_speed etl_speed collector_cost \
    async_truth async_cost watch_cost watch_long fleet_query call_edges call_lines deep_stacks attach_growth accuracy purposes \
    healthy io_truth diagnosis service_cost program_cost regions
scripts/install_consumers.sh
for name in "$@"; do
    RUNTIME=$runtime "$PYTHON" "bench/$name.py"
done
