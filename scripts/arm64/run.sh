#!/usr/bin/env bash
# Runs a command on an emulated arm64 machine, in the project's folder, where `build` is the one that
# scripts/arm64/build.sh has made. Only /tmp and /job can be written there, and it has no network.
# ARM64_CPU is QEMU's name for its processor. ARM64_PAGE is 16 or 64 for a kernel with pages of so many KB.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source scripts/setup.sh
source scripts/emulator.sh
need_packages qemu-system-arm

top=$PWD/build/arm64
job=$top/job
kernel=("$top"/root/boot/vmlinuz-*)
if [[ ${ARM64_PAGE:-} ]]; then
    scripts/arm64/kernel.sh "$ARM64_PAGE"
    kernel=("$top/linux-${ARM64_PAGE}k")
fi
mkdir -p "$job"
echo "$PWD" >"$job/project"
shares=()
for share in usr="$top/root/usr" etc="$top/root/etc" project="$PWD" build="$top/build"; do
    shares+=(-virtfs "local,security_model=none,multidevs=remap,readonly=on,mount_tag=${share%%=*},path=${share#*=}")
done
emulate "$job" "cd ${PWD@Q} && exec ${*@Q}" \
    qemu-system-aarch64 -machine virt -cpu "${ARM64_CPU:-neoverse-n1}" -m 8G "${shares[@]}" \
    -kernel "${kernel[0]}" -initrd "$top/initrd" -append 'console=ttyAMA0 loglevel=0 panic=-1 mitigations=off TERM=dumb'
