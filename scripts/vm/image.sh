#!/usr/bin/env bash
# Installs Debian, with systemd and podman, into the disk image build/vm/disk, and puts its kernel beside it.
# It needs root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source scripts/setup.sh

top=$PWD/build/vm
packages=(linux-image-amd64 systemd-sysv udev dbus apparmor podman crun catatonit busybox-static procps python3-pytest
    python3-pytest-timeout python3-yaml)
# The machine has no network, so what the .deb depends on must be there.
read -ra needed <<<"$(dpkg-deb --field "$1" Depends | sed 's/([^)]*)//g; s/,//g')"
recipe=$(cat scripts/vm/{image.sh,job.service} - <<<"${needed[*]}" | sha256sum)
[[ $(cat "$top/recipe" 2>/dev/null) == "$recipe" ]] && exit
need_packages mmdebstrap e2fsprogs

echo "Installing Debian into build/vm" >&2
mkdir -p "$top"
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
# shellcheck disable=SC2016 # the hooks expand it
mmdebstrap --quiet --variant=apt --include="${packages[*]} ${needed[*]}" \
    --essential-hook='mkdir -p "$1/etc/initramfs-tools/conf.d" && echo MODULES=list >"$1/etc/initramfs-tools/conf.d/few"' \
    --essential-hook='printf "%s\\n" virtio_pci virtio_blk crc32c_generic ext4 >"$1/etc/initramfs-tools/modules"' \
    --customize-hook="copy-in scripts/vm/job.service /etc/systemd/system" \
    --customize-hook='chroot "$1" systemctl --quiet enable job.service' \
    bookworm "$root"
echo localhost >"$root/etc/hostname"
cp "$root"/boot/vmlinuz-* "$top/kernel"
cp "$root"/boot/initrd.img-* "$top/initrd"
rm -f "$top/disk"
mke2fs -q -t ext4 -d "$root" "$top/disk" 8G >/dev/null
echo "$recipe" >"$top/recipe"
