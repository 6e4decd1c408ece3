#!/usr/bin/env bash
# Builds a tarball, a .deb, a dotnet tool, the NuGet libraries and the VS Code extension, for this machine's
# processor. It needs Debian.
#   scripts/package.sh [--with-arm64] [--with-windows] [FOLDER]
# The first flag also cross-builds them for arm64. The second adds a zip with clrscope.exe, and puts
# that into the dotnet tool. The folder is build/packages by default.
set -euo pipefail
with_arm64=0 with_windows=0
while [[ ${1:-} == --* ]]; do
    case $1 in
    --with-arm64) with_arm64=1 ;;
    --with-windows) with_windows=1 ;;
    *) echo "'$1' is no flag. There are --with-arm64 and --with-windows." >&2 && exit 2 ;;
    esac
    shift
done
out=$(realpath -m "${1:-$(dirname "${BASH_SOURCE[0]}")/../build/packages}")
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/setup.sh
umask 022

[[ ${CLRSCOPE_IS_BUILT:-} ]] || ./build.sh
[[ ${CLRSCOPE_IS_BUILT:-} ]] || ((!with_arm64)) || scripts/arm64/build.sh
[[ ${CLRSCOPE_IS_BUILT:-} ]] || ((!with_windows)) || scripts/windows/build.sh
need_sdk
version=$(build/clrscope --version | cut -d' ' -f2)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out" "$work/trees"

# These functions are about the `build`, the `system` and the `triplet` of package_for.
install_into() {
    cmake --install "$build" --prefix "$1" >/dev/null
    "$triplet-strip" "$1/bin/clrscope"
}

needed_by() {
    readelf --dynamic "$@" | sed -n "s|.*(NEEDED).*\[\(.*\)\]|$system/usr/lib/$triplet/\1|p" | sort -u
}

# It, and all that it needs in turn.
with_all_needed() {
    local all more
    more=$(printf '%s\n' "$@" | sort -u)
    while [[ $more != "${all:-}" ]]; do
        all=$more
        # shellcheck disable=SC2086 # paths without spaces
        more=$({ echo "$all" && needed_by $all; } | sort -u)
    done
    echo "$all"
}

query() {
    dpkg-query --admindir "$system/var/lib/dpkg" "$@"
}

packages_of() {
    realpath "$@" | sed "s|.*/|*/$triplet/|" | xargs -d '\n' dpkg-query --admindir "$system/var/lib/dpkg" --search |
        sed 's/: .*//' | sort -u
}

# Every library comes along, with the loader and with its licence.
make_tarball() {
    local tree=$work/$processor/clrscope-$version libraries package
    local own=$tree/lib/clrscope licences=$tree/share/doc/clrscope/licences
    install_into "$tree"
    mv "$tree/bin/clrscope" "$own/clrscope.bin"
    cp "$build/launcher" "$tree/bin/clrscope"
    mapfile -t libraries < <(needed_by "$own/clrscope.bin")
    # A runtime's DAC asks for these, and those of the host would not fit this glibc.
    libraries+=("$system/usr/lib/$triplet/"{libdl.so.2,libpthread.so.0,librt.so.1})
    mapfile -t libraries < <(with_all_needed "${libraries[@]}")
    mkdir "$own/system" "$licences"
    cp -L "${libraries[@]}" "$own/system"
    cp "$own"/system/ld-linux-* "$own/clrscope"
    for package in $(packages_of "${libraries[@]}"); do
        {
            # shellcheck disable=SC2016 # dpkg's own variables
            query --show --showformat 'From the Debian source package ${source:Package} ${source:Version}.\n\n' "$package"
            cat "$system/usr/share/doc/${package%:*}/copyright"
        } >"$licences/${package%:*}"
    done
    cp -rL /usr/share/common-licenses "$licences"
    tar -C "$work/$processor" --owner=0 --group=0 -czf "$out/clrscope-$version-linux-$processor.tar.gz" "clrscope-$version"
    mv "$tree" "$work/trees/$processor"
}

# This one uses the system's libraries, and so gets their updates.
make_deb() {
    local deb=$work/$processor/deb architecture=${processor/x64/amd64} libraries packages
    install_into "$deb/usr"
    mv "$deb/usr/share/zsh/"{site-functions,vendor-completions}
    gzip -9n "$deb/usr/share/man/man1/clrscope.1"
    cp LICENSE "$deb/usr/share/doc/clrscope/copyright"
    install -Dm644 packaging/clrscope-watch.service -t "$deb/lib/systemd/system"
    mkdir "$deb/DEBIAN"
    mapfile -t libraries < <(needed_by "$deb/usr/bin/clrscope")
    mapfile -t packages < <(packages_of "${libraries[@]}")
    cat >"$deb/DEBIAN/control" <<END
Package: clrscope
Version: $version
Architecture: $architecture
Maintainer: The clrscope project
Section: devel
Priority: optional
Installed-Size: $(du -sk "$deb" | cut -f1)
Depends: $(query --show --showformat $'${Package} (>= ${Version})\n' "${packages[@]}" | sed 's/-[^- ]*)$/)/' | paste -sd, | sed 's/,/, /g')
Description: profiler and heap and dump analyser for .NET
 It records an unchanged program, reads its heap with a short pause, and names
 the cause of a hang or a crash.
END
    dpkg-deb --root-owner-group -Zgzip --build "$deb" "$out/clrscope_${version}_$architecture.deb" >/dev/null
}

# All libraries are linked into it.
make_zip() {
    local tree=$work/windows/clrscope-$version source package
    need_packages zip
    mkdir -p "$tree/licences"
    for source in clrscope.exe clrscope_agent.dll; do
        x86_64-w64-mingw32-strip "build/windows/$source" -o "$tree/$source"
    done
    cp -r README.md CHANGELOG.md LICENSE docs "$tree"
    for source in build/windows/sources/*/debian/copyright; do
        cp "$source" "$tree/licences/$(basename "${source%/debian/*}")"
    done
    for package in gcc-mingw-w64-base libcli11-dev libxxhash-dev libz-mingw-w64-dev llvm-19-dev mingw-w64-common \
        nlohmann-json3-dev; do
        cp "/usr/share/doc/$package/copyright" "$tree/licences/$package"
    done
    cp -rL /usr/share/common-licenses "$tree/licences"
    # For the NuGet packages and the extension.
    mkdir -p "$work"/trees/windows/{bin,share/doc/clrscope}
    cp "$tree"/clrscope{.exe,_agent.dll} "$work/trees/windows/bin"
    cp -r "$tree/licences" "$work/trees/windows/share/doc/clrscope"
    rm -f "$out/clrscope-$version-windows-x64.zip"
    (cd "$work/windows" && zip -qr "$out/clrscope-$version-windows-x64.zip" "clrscope-$version")
}

package_for() {
    local processor=$1 triplet=$2 build=$3 system=$4
    cmake --build "$build" --target launcher >&2
    make_tarball
    make_deb
}

package_for "$(dotnet_processor)" "$(g++ -dumpmachine)" build ""
((!with_arm64)) || package_for arm64 aarch64-linux-gnu build/arm64/build build/arm64/root
((!with_windows)) || make_zip
for project in packaging/tool dotnet/Clrscope dotnet/Clrscope.BenchmarkDotNet; do
    dotnet pack "$project" --output "$out" --verbosity quiet --disable-build-servers \
        "-property:Version=$version" "-property:Trees=$work/trees" "-property:ArtifactsPath=$work/dotnet" >&2
done
scripts/package_vscode.sh "$version" "$work/trees" "$out/clrscope-$version.vsix"
ls -1 "$out"/[Cc]lrscope*"$version"*
