#!/usr/bin/env bash
# Builds Debian's Linux for arm64 with pages of the given size in KB, as build/arm64/linux-SIZEk.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source scripts/setup.sh

kernel=$PWD/build/arm64/linux-$1k
[[ ! $kernel -nt scripts/arm64/kernel.sh ]] || exit 0
need_packages linux-source-6.1 g++-aarch64-linux-gnu bc bison flex make xz-utils
echo "Building a kernel with pages of $1 KB" >&2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tar -C "$work" --strip-components=1 -xf /usr/src/linux-source-6.1.tar.xz
# All else that is optional stays out.
printf 'CONFIG_%s=y\n' "ARM64_$1K_PAGES" ARM64_VA_BITS_48 ARM64_USE_LSE_ATOMICS HIGH_RES_TIMERS NO_HZ_IDLE \
    BINFMT_ELF BINFMT_SCRIPT COREDUMP BLK_DEV_INITRD CROSS_MEMORY_ATTACH DEVTMPFS PROC_FS PROC_CHILDREN SYSFS TMPFS \
    INOTIFY_USER SECCOMP SCHED_INFO SCHEDSTATS DEBUG_KERNEL CGROUPS MEMCG CGROUP_SCHED CFS_BANDWIDTH FAIR_GROUP_SCHED \
    PID_NS NET_NS USER_NS NET UNIX INET IPV6 PCI PCI_HOST_GENERIC VIRTIO_MENU VIRTIO_PCI NET_9P NET_9P_VIRTIO \
    NETWORK_FILESYSTEMS 9P_FS SERIAL_AMBA_PL011 SERIAL_AMBA_PL011_CONSOLE RTC_CLASS RTC_HCTOSYS RTC_DRV_PL031 \
    >"$work/wanted"
export ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- KCONFIG_ALLCONFIG=$work/wanted
make -s -C "$work" allnoconfig
make -s -C "$work" -j "$(nproc)" Image
install -D "$work/arch/arm64/boot/Image" "$kernel"
