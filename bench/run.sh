#!/usr/bin/env bash
# Runs the benchmarks, or those that are named: truth, service, overhead, footprint.
# Run it on an idle machine. The results are Markdown tables.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/test_setup.sh

runtime=${RUNTIME:-${LATE_RUNTIMES##* }}
prepare_programs "$runtime"
(($# > 0)) || set -- truth service overhead footprint
for name in "$@"; do
    RUNTIME=$runtime "$PYTHON" "bench/$name.py"
done
