#!/usr/bin/env bash
# Tests clrscope.exe and dumps of the Windows runtimes under Wine. It needs what ./test.sh has built.
#   scripts/windows/test.sh                   all of those tests
#   scripts/windows/test.sh --smoke DEADLINE  three of them, if the build ends by then, in seconds since 1970
# A first build takes about 12 minutes. ccache keeps what an unfinished one has compiled.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source scripts/test_setup.sh

skip() {
    echo "The smoke test under Wine is skipped: there is no time left to build clrscope.exe." >&2
    exit 0
}

chosen=(-m windows) limit=()
if [[ ${1:-} == --smoke ]]; then
    (($2 - $(date +%s) > 180)) || skip
    chosen+=(-k 'deadlock or paths or (stored_recording and shop)')
    WINDOWS_RUNTIMES=${WINDOWS_RUNTIMES##* }
fi
# Here, since apt must not be interrupted.
need_packages wine wine64 "${WINDOWS_TOOLS[@]}"
[[ ${1:-} != --smoke ]] || limit=(timeout "$(($2 - $(date +%s) > 0 ? $2 - $(date +%s) : 1))")
"${limit[@]}" scripts/windows/build.sh -DCLRSCOPE_STRICT=ON || { (($? == 124)) && skip; }
for version in $WINDOWS_RUNTIMES; do
    scripts/install_runtimes.sh "$version-windows"
done
CLRSCOPE_TEST_RUNTIMES=$LATE_RUNTIMES CLRSCOPE_TEST_FULL=1 "$PYTHON" -m pytest -q tests/e2e/test_windows*.py "${chosen[@]}"
[[ ${1:-} == --smoke ]] || "$PYTHON" tests/e2e/on_windows.py "$RECORDED_ON_WINDOWS"
