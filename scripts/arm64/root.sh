#!/usr/bin/env bash
# Unpacks Debian for arm64 into build/arm64/root. It is what the cross compiler builds against, and
# the system of the emulated machine, whose first files go to build/arm64/initrd.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source scripts/setup.sh

top=$PWD/build/arm64
root=$top/root
packages=("${LIBRARIES[@]}" libgtest-dev librapidcheck-dev linux-image-arm64 busybox-static base-passwd bash
    coreutils dash findutils grep gzip libc-bin libicu72 libjemalloc2 libssl3 mount musl-dev procps python3-pytest
    python3-pytest-timeout sed tar util-linux dpkg wrk)
recipe=$(cat scripts/arm64/{root,init}.sh - <<<"${packages[*]}" | sha256sum)
[[ $(cat "$top/recipe" 2>/dev/null) == "$recipe" ]] && exit
need_packages cpio kmod python3

echo "Unpacking Debian for arm64 into build/arm64/root" >&2
rm -rf "$root" "$top/first"
mkdir -p "$top"/apt/{lists,archives}/partial "$root"/usr/{bin,sbin,lib} "$top"/first/modules
: >"$top/apt/status"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State::Lists=$top/apt/lists"
    -o "Dir::State::Status=$top/apt/status" -o "Dir::Cache=$top/apt" -o Debug::NoLocking=1
    -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update
"${apt[@]}" autoclean
"${apt[@]}" install --yes --download-only --no-install-recommends "${packages[@]}"
ln -s usr/{bin,sbin,lib} "$root"
# Enough of dpkg's database to tell the package of a file.
database=$root/var/lib/dpkg
mkdir -p "$database/info"
# shellcheck disable=SC2016 # dpkg's own variable
name='${Package}'
for package in "$top"/apt/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" |
        tar -xv -C "$root" --keep-directory-symlink --exclude='./usr/share/'{man,locale} |
        sed 's|^\.||; s|/$||; /^$/d' >"$database/info/$(dpkg-deb --show --showformat "$name" "$package").list"
    printf '%s\nStatus: install ok installed\n\n' "$(dpkg-deb --field "$package")" >>"$database/status"
done
# The linker would follow absolute links out of the folder.
find "$root/usr/lib" -type l -lname '/*' | while read -r link; do
    ln -sfnr "$root$(readlink "$link")" "$link"
done
cp "$root/usr/share/base-passwd/passwd.master" "$root/etc/passwd"
cp "$root/usr/share/base-passwd/group.master" "$root/etc/group"
echo '127.0.0.1 localhost' >"$root/etc/hosts"
/usr/bin/python3 -m compileall -qq -s "$root" -p / "$root"/usr/lib/python3* || true

release=$(basename "$root"/usr/lib/modules/*)
depmod --basedir "$root" "$release"
number=10
for module in $(modprobe --dirname "$root" --set-version "$release" --show-depends --all virtio_pci 9pnet_virtio 9p |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }'); do
    cp "$module" "$top/first/modules/$((number++)).ko"
done
cp "$root/usr/bin/busybox" "$top/first"
cp scripts/arm64/init.sh "$top/first/init"
(cd "$top/first" && find . | cpio --quiet --create --format newc --owner 0:0) >"$top/initrd"
echo "$recipe" >"$top/recipe"
