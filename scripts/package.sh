#!/usr/bin/env bash
# Builds a tarball, a .deb and a dotnet tool into the given folder, or build/packages. It needs Debian.
set -euo pipefail
out=$(realpath -m "${1:-$(dirname "${BASH_SOURCE[0]}")/../build/packages}")
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/setup.sh
umask 022

[[ ${CLRSCOPE_IS_BUILT:-} ]] || ./build.sh
need_packages dpkg-dev
need_sdk
cmake --build build --target launcher >&2
version=$(build/clrscope --version | cut -d' ' -f2)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out"

install_into() {
    cmake --install build --prefix "$1" >/dev/null
    strip "$1/bin/clrscope"
}

# Every library comes along, with the loader and with its licence.
tree=$work/clrscope-$version
own=$tree/lib/clrscope
install_into "$tree"
mv "$tree/bin/clrscope" "$own/clrscope.bin"
cp build/launcher "$tree/bin/clrscope"
cp -L /lib64/ld-linux-x86-64.so.2 "$own/clrscope"
curl=$(g++ -print-file-name=libcurl.so.4)
mapfile -t libraries < <({ echo "$curl"; ldd "$own/clrscope.bin" "$curl" | awk '$2 == "=>" { print $3 }'; } | sort -u)
mkdir "$own/system" "$tree/share/doc/clrscope/licences"
for library in "${libraries[@]}"; do
    cp -L "$library" "$own/system"
done
realpath "${libraries[@]}" | sed 's|.*/|*/x86_64-linux-gnu/|' | xargs -d '\n' dpkg-query --search | cut -d: -f1 | sort -u |
    while read -r package; do
        {
            dpkg-query --show --showformat 'From the Debian source package ${source:Package} ${source:Version}.\n\n' "$package:amd64"
            cat "/usr/share/doc/$package/copyright"
        } >"$tree/share/doc/clrscope/licences/$package"
    done
cp -rL /usr/share/common-licenses "$tree/share/doc/clrscope/licences"
tar -C "$work" --owner=0 --group=0 -czf "$out/clrscope-$version-linux-x64.tar.gz" "clrscope-$version"

dotnet pack packaging/tool --output "$out" --verbosity quiet --disable-build-servers \
    "-property:Version=$version" "-property:Tree=$tree" "-property:ArtifactsPath=$work/dotnet" >&2

# This one uses the system's libraries, and so gets their updates.
deb=$work/debian/clrscope
install_into "$deb/usr"
mv "$deb/usr/share/zsh/"{site-functions,vendor-completions}
gzip -9n "$deb/usr/share/man/man1/clrscope.1"
cp LICENSE "$deb/usr/share/doc/clrscope/copyright"
install -Dm644 packaging/clrscope-watch.service -t "$deb/lib/systemd/system"
mkdir "$deb/DEBIAN"
touch "$work/debian/control"
needed=$(cd "$work" && dpkg-shlibdeps -O "$deb/usr/bin/clrscope" 2>/dev/null | sed 's/^shlibs:Depends=//')
cat >"$deb/DEBIAN/control" <<END
Package: clrscope
Version: $version
Architecture: amd64
Maintainer: The clrscope project
Section: devel
Priority: optional
Installed-Size: $(du -sk "$deb" | cut -f1)
Depends: $needed, libcurl4
Description: profiler and heap and dump analyser for .NET
 It records an unchanged program, reads its heap with a short pause, and names
 the cause of a hang or a crash.
END
dpkg-deb --root-owner-group -Zgzip --build "$deb" "$out/clrscope_${version}_amd64.deb" >/dev/null
ls -1 "$out"/clrscope*"$version"*
