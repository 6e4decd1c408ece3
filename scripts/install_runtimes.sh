#!/usr/bin/env bash
# Lays out each given .NET runtime as a root of its own, build/runtimes/VERSION, from the runtime
# packs on NuGet. A version that ends in -musl is the build for Alpine, and one that ends in -arm64 is
# for the emulated machine, in build/arm64/build/runtimes. One that ends in -glibc2.N runs on that glibc,
# and one that ends in -windows under Wine.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/setup.sh
need_sdk

# Its `dotnet`, and Debian's C++ library, which finds what musl lacks under the name of glibc's loader.
add_musl_host() {
    local root=$1 version=$2
    need_packages musl-tools patchelf
    mkdir "$root/lib"
    cp -L "$(g++ -print-file-name=libstdc++.so.6)" "$(g++ -print-file-name=libgcc_s.so.1)" "$root/lib"
    musl-gcc -O2 -shared -fPIC tests/programs/host/for_libstdcxx.c -o "$root/lib/ld-linux-x86-64.so.2"
    # shellcheck disable=SC2016 # the loader expands it
    musl-gcc -O2 tests/programs/host/dotnet.c -o "$root/dotnet" \
        -Wl,-rpath,'$ORIGIN/lib:$ORIGIN/host/fxr/'"$version"
    # shellcheck disable=SC2016 # likewise
    patchelf --set-rpath '$ORIGIN:$ORIGIN/../../../lib' "$root/shared/Microsoft.NETCore.App/$version/createdump"
}

# The system's libraries are those of CentOS 7 or AlmaLinux 8, as conda-forge has them.
add_old_glibc_host() {
    local root=$1 version=$2 glibc=$3 system=$PWD/$1/system
    micromamba create -q -y -p "$system" -c conda-forge "sysroot_linux-64=$glibc" libstdcxx libgcc >&2
    local sysroot=$system/x86_64-conda-linux-gnu/sysroot lib=$PWD/${root%.partial}/lib
    mkdir "$root/lib"
    cp -a "$sysroot"/lib64/{ld,libc,libdl,libm,libpthread,librt}[-.]*so* "$root/lib"
    cp -L "$system"/lib/{libstdc++.so.6,libgcc_s.so.1} "$root/lib"
    gcc -O2 --sysroot="$sysroot" -B"$sysroot/usr/lib64" tests/programs/host/dotnet.c -o "$root/dotnet" \
        -L"$sysroot/usr/lib64" -Wl,--no-as-needed -lpthread -ldl -lrt \
        "-Wl,--dynamic-linker=$lib/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath,$lib:$lib/../host/fxr/$version"
    rm -rf "$system"
}

add_arm64_host() {
    need_packages g++-aarch64-linux-gnu
    # shellcheck disable=SC2016 # the loader expands it
    aarch64-linux-gnu-gcc -O2 tests/programs/host/dotnet.c -o "$1/dotnet" -Wl,-rpath,'$ORIGIN/host/fxr/'"$2"
}

add_windows_host() {
    local compile=(x86_64-w64-mingw32-gcc-posix -O2 -municode -Wno-multichar)
    "${compile[@]}" "-DVERSION=L\"$2\"" tests/programs/windows/{dotnet,quicker_wine}.c -o "$1/dotnet.exe"
    "${compile[@]}" tests/programs/windows/write_minidump.c -o "$1/write_minidump.exe" -lpsapi -lversion
    "${compile[@]}" -shared -fno-builtin tests/programs/windows/native.c -o "$1/libc.dll"
    cp "$1/libc.dll" "$1/probe_first.dll"
    ln -sf "$PWD/tests/programs/windows/as_on_linux.sh" "$1/dotnet"
}

packs=$(dotnet nuget locals global-packages --list | sed 's/^[^:]*: //')
for name in "$@"; do
    root=build/runtimes/$name version=${name%-*}
    platform=linux${name#"$version"}-x64
    [[ $name != *-glibc* ]] || platform=linux-x64
    [[ $name != *-windows ]] || platform=win-x64
    [[ $name != *-arm64 ]] || root=build/arm64/build/runtimes/$version platform=linux-arm64
    if [[ -e $root ]]; then
        [[ $name != *-windows ]] || add_windows_host "$root" "$version"
        continue
    fi
    echo "Installing .NET $name into $root" >&2
    dotnet restore scripts/RuntimePacks.csproj --verbosity quiet --disable-build-servers \
        "-property:PackVersion=$version" "-property:PackPlatform=$platform" >&2
    rm -rf "$root.partial"
    for framework in Microsoft.NETCore.App Microsoft.AspNetCore.App; do
        pack=$packs/${framework,,}.runtime.$platform/$version/runtimes/$platform
        mkdir -p "$root.partial/shared/$framework/$version"
        find "$pack" -type f ! -name '*.xml' -exec cp -t "$root.partial/shared/$framework/$version" {} +
    done
    mkdir -p "$root.partial/host/fxr/$version"
    mv "$root.partial/shared/Microsoft.NETCore.App/$version/"*hostfxr.* "$root.partial/host/fxr/$version"
    cp "$(realpath "$(command -v dotnet)")" "$root.partial/dotnet"
    if [[ $name == *-glibc* ]]; then
        add_old_glibc_host "$root.partial" "$version" "${name##*-glibc}"
    elif [[ $name != "$version" ]]; then
        "add_${name##*-}_host" "$root.partial" "$version"
    fi
    chmod -R a+rX "$root.partial"
    mv "$root.partial" "$root"
done
