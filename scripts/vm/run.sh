#!/usr/bin/env bash
# Runs a command as root on an emulated x86-64 machine, in the project's folder, which is read-only there.
# The machine has no network, and forgets what was written to its disk.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source scripts/setup.sh
source scripts/emulator.sh
need_packages qemu-system-x86

top=$PWD/build/vm
mount='mount --mkdir -t 9p -o trans=virtio,msize=512000,ro,cache=loose'
emulate "$top/job" "$mount project ${PWD@Q} && cd ${PWD@Q} && exec ${*@Q}" \
    qemu-system-x86_64 -machine q35 -cpu Nehalem -m 6G \
    -device virtio-rng-pci -drive "file=$top/disk,format=raw,if=virtio,snapshot=on" \
    -virtfs "local,security_model=none,multidevs=remap,readonly=on,mount_tag=project,path=$PWD" \
    -kernel "$top/kernel" -initrd "$top/initrd" \
    -append 'root=/dev/vda rw console=ttyS0 loglevel=0 panic=-1 mitigations=off quiet systemd.mask=serial-getty@ttyS0.service'
