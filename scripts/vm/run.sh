#!/usr/bin/env bash
# Runs a command as root on an emulated x86-64 machine, in the project's folder, which is read-only there.
# The machine has no network, and forgets what was written to its disk.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source scripts/setup.sh
need_packages qemu-system-x86

top=$PWD/build/vm
job=$top/job
mkdir -p "$job"
rm -f "$job/status"
printf 'mount --mkdir -t 9p -o trans=virtio,msize=512000,ro,cache=loose project %q && cd %q && exec %s\n' \
    "$PWD" "$PWD" "${*@Q}" >"$job/command"
options=local,security_model=none,multidevs=remap
qemu-system-x86_64 -machine q35 -cpu Nehalem -smp 2 -m 6G -accel tcg,tb-size=2048 -nodefaults -display none \
    -serial stdio -no-reboot -device virtio-rng-pci -drive "file=$top/disk,format=raw,if=virtio,snapshot=on" \
    -virtfs "$options,mount_tag=job,path=$job" -virtfs "$options,readonly=on,mount_tag=project,path=$PWD" \
    -kernel "$top/kernel" -initrd "$top/initrd" \
    -append 'root=/dev/vda rw console=ttyS0 loglevel=0 panic=-1 mitigations=off quiet systemd.mask=serial-getty@ttyS0.service' \
    </dev/null | stdbuf --output=0 tr -d '\r'
exit "$(cat "$job/status")"
