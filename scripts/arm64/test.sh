#!/usr/bin/env bash
# Runs on an emulated arm64 machine those tests that do not depend on how fast it is. It needs the
# usual build with the test programs. With --pages it runs others, on kernels with pages of 16 and
# 64 KB. Other arguments go to pytest in place of that choice.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source scripts/test_setup.sh

scripts/arm64/build.sh -DCLRSCOPE_TESTS=ON -DCLRSCOPE_STRICT=ON
# shellcheck disable=SC2046,SC2086 # a list of words
scripts/install_runtimes.sh $(printf '%s-arm64 ' $ARM64_RUNTIMES)
# Managed programs run anywhere. Their native libraries have just been built.
tar -C build/dotnet -c --exclude='lib*.so' bin | tar -C build/arm64/build/dotnet -x
CLRSCOPE_IS_BUILT=1 scripts/package.sh --with-arm64 build/arm64/build/packages >/dev/null

emulated() {
    scripts/arm64/run.sh env CLRSCOPE_TEST_RUNTIMES="$1" CLRSCOPE_TEST_FULL=1 CLRSCOPE_TEST_PATIENCE=5 \
        ARM64_PAGE="${ARM64_PAGE:-4}" PYTHONPATH="$PYTHONPATH" \
        python3 -m pytest -q -m 'not soak' --color=no -o cache_dir=/tmp/cache "${@:2}"
}
chosen() {
    sed -n "s|^[$1] |tests/e2e/|p" tests/e2e/on_arm64.txt
}
status=0
if [[ ${1:-} == --pages ]]; then
    mapfile -t tests < <(chosen p)
    for size in 16 64; do
        export ARM64_PAGE=$size
        scripts/arm64/run.sh build/unit_tests --gtest_brief=1 --gtest_filter='*Memory*:HeapWindow*:Ring*:Marks*:Column*:NativeBlocks*:*Core*' || status=$?
        emulated "${ARM64_RUNTIMES##* }" "${tests[@]}" || status=$?
    done
    exit $status
elif (($#)); then
    emulated "$ARM64_RUNTIMES" "$@"
    exit
fi

# The others are about x86-64's code and tables.
scripts/arm64/run.sh build/unit_tests --gtest_brief=1 --gtest_filter='Arm64*:OwnStack.*:LastWalk.*:WayOut.*:*Core*' || status=$?
mapfile -t tests < <(chosen '*+-')
emulated "${ARM64_RUNTIMES##* }" "${tests[@]}" || status=$?
mapfile -t tests < <(chosen '*+')
emulated "${ARM64_RUNTIMES% *}" "${tests[@]}" || status=$?
# This one signs return addresses, with a cipher that is quick to emulate.
mapfile -t tests < <(chosen '*')
ARM64_CPU=max,pauth-impdef=on,sve=off,sme=off,lpa2=off emulated "${ARM64_RUNTIMES##* }" "${tests[@]}" || status=$?
exit $status
