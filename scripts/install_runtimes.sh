#!/usr/bin/env bash
# Lays out each given .NET runtime as a root of its own, build/runtimes/VERSION, from the runtime
# packs on NuGet.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/setup.sh
need_sdk

packs=$(dotnet nuget locals global-packages --list | sed 's/^[^:]*: //')
for version in "$@"; do
    root=build/runtimes/$version
    [[ -e $root ]] && continue
    echo "Installing .NET $version into $root" >&2
    dotnet restore scripts/RuntimePacks.csproj --verbosity quiet --disable-build-servers \
        "-property:PackVersion=$version" >&2
    rm -rf "$root.partial"
    for framework in Microsoft.NETCore.App Microsoft.AspNetCore.App; do
        pack=$packs/${framework,,}.runtime.linux-x64/$version/runtimes/linux-x64
        mkdir -p "$root.partial/shared/$framework/$version"
        find "$pack" -type f ! -name '*.xml' -exec cp -t "$root.partial/shared/$framework/$version" {} +
    done
    mkdir -p "$root.partial/host/fxr/$version"
    mv "$root.partial/shared/Microsoft.NETCore.App/$version/libhostfxr.so" "$root.partial/host/fxr/$version"
    cp "$(realpath "$(command -v dotnet)")" "$root.partial/dotnet"
    chmod -R a+rX "$root.partial"
    mv "$root.partial" "$root"
done
