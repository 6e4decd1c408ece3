#!/usr/bin/env bash
# Boots Debian in an emulator, and tests the packages there under systemd and in podman's containers. It needs the
# usual build with the test programs. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source scripts/test_setup.sh

CLRSCOPE_IS_BUILT=1 scripts/package.sh build/vm/packages >/dev/null
scripts/vm/image.sh build/vm/packages/*.deb
scripts/vm/run.sh env CLRSCOPE=/usr/bin/clrscope CLRSCOPE_TEST_RUNTIMES="${LATE_RUNTIMES##* }" CLRSCOPE_TEST_FULL=1 \
    CLRSCOPE_TEST_PATIENCE=5 PYTHONPATH="$PYTHONPATH" \
    python3 -m pytest -q --color=no -o cache_dir=/tmp/cache tests/e2e/vm_hosts.py "$@"
