#!/usr/bin/env bash
# Runs a command on an emulated arm64 machine, in the project's folder, where `build` is the one that
# scripts/arm64/build.sh has made. Only /tmp and /job can be written there, and it has no network.
# ARM64_CPU is QEMU's name for its processor. ARM64_PAGE is 16 or 64 for a kernel with pages of so many KB.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source scripts/setup.sh
need_packages qemu-system-arm

top=$PWD/build/arm64
job=$top/job
kernel=("$top"/root/boot/vmlinuz-*)
if [[ ${ARM64_PAGE:-} ]]; then
    scripts/arm64/kernel.sh "$ARM64_PAGE"
    kernel=("$top/linux-${ARM64_PAGE}k")
fi
mkdir -p "$job"
rm -f "$job/status"
echo "$PWD" >"$job/project"
printf 'cd %q && exec %s\n' "$PWD" "${*@Q}" >"$job/command"
shares=(-virtfs "local,security_model=none,mount_tag=job,path=$job")
for share in usr="$top/root/usr" etc="$top/root/etc" project="$PWD" build="$top/build"; do
    shares+=(-virtfs "local,security_model=none,multidevs=remap,readonly=on,mount_tag=${share%%=*},path=${share#*=}")
done
qemu-system-aarch64 -machine virt -cpu "${ARM64_CPU:-neoverse-n1}" -smp 2 -m 8G \
    -accel tcg,tb-size=2048 -nodefaults -display none -serial stdio -no-reboot "${shares[@]}" \
    -kernel "${kernel[0]}" -initrd "$top/initrd" \
    -append 'console=ttyAMA0 loglevel=0 panic=-1 mitigations=off TERM=dumb' </dev/null | stdbuf --output=0 tr -d '\r'
exit "$(cat "$job/status")"
