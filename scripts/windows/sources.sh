#!/usr/bin/env bash
# Unpacks Debian's sources of the libraries into build/windows/sources, since Debian has no builds
# of them for MinGW.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

top=$PWD/build/windows
packages=(abseil capstone cpp-httplib curl fmtlib libmd libmspack libzstd llvm-toolchain-19 minizip musl protobuf
    pugixml sqlite3 zycore-c zydis)
recipe=$(sha256sum <scripts/windows/sources.sh)
[[ $(cat "$top/recipe" 2>/dev/null) == "$recipe" ]] && exit

echo "Unpacking the libraries' sources into build/windows/sources" >&2
rm -rf "$top"/{apt,sources}
mkdir -p "$top"/apt/lists/partial "$top"/{apt/parts,sources}
# The lists of this machine's packages, turned into those of their sources.
# shellcheck disable=SC2016 # apt's own variables
apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' |
    grep -E " $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)(-[a-z]+)? main$" | sort -u >"$top/apt/sources.list"
apt=(apt-get -qq -o "Dir::Etc::SourceList=$top/apt/sources.list" -o "Dir::Etc::SourceParts=$top/apt/parts"
    -o "Dir::State::Lists=$top/apt/lists" -o "Dir::Cache=$top/apt" -o Debug::NoLocking=1
    -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update
cd "$top/apt"
"${apt[@]}" source --only-source --download-only "${packages[@]}" >/dev/null
for package in "${packages[@]}"; do
    if [[ $package == llvm* ]]; then
        # A hundredth of it is needed.
        mkdir "$top/sources/llvm"
        tar -xf "$package"_*.orig.tar.xz -C "$top/sources/llvm" --strip-components 2 --wildcards --no-wildcards-match-slash \
            '*/llvm/LICENSE.TXT' '*/llvm/include/llvm/Config' '*/llvm/lib/'{Support,Demangle,DebugInfo}
    else
        dpkg-source --no-copy --no-check -q -q --extract "$package"_*.dsc "$top/sources/$package"
    fi
done
(cd "$top/sources/sqlite3" && ./configure --disable-tcl >/dev/null && make --silent sqlite3.c >/dev/null 2>&1)
rm -rf "$top/apt"
echo "$recipe" >"$top/recipe"
