# shellcheck shell=bash
# Functions that install what is missing. Source this from the project's root.

# shellcheck disable=SC2034 # for the scripts that build
LIBRARIES=(libabsl-dev libcapstone-dev libcli11-dev libcpp-httplib-dev libcurl4-openssl-dev libdw-dev libelf-dev
    libfmt-dev libmd-dev libminizip-dev libmspack-dev libprotobuf-dev libpugixml-dev libsqlite3-dev libxxhash-dev
    libzstd-dev libzydis-dev libzycore-dev llvm-19-dev nlohmann-json3-dev zlib1g-dev)
# shellcheck disable=SC2034 # likewise
WINDOWS_TOOLS=(ccache cmake dpkg-dev g++-mingw-w64-x86-64-posix libcli11-dev libxxhash-dev libz-mingw-w64-dev llvm-19-dev
    make ninja-build nlohmann-json3-dev protobuf-compiler tcl xz-utils)

# Installs the Debian packages that are not there yet. Elsewhere it names them and goes on.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "Not a Debian system: make sure that the likes of these are installed: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    echo "Installing ${missing[*]}" >&2
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "That needs root. As root, run: apt-get install ${missing[*]}" >&2
            return 1
        fi
        as_root=(sudo)
    fi
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Installs the libraries and tools in package-lock.json.
need_node_modules() {
    [[ node_modules -nt package-lock.json ]] || npm ci --silent --no-audit --no-fund --ignore-scripts
}

# This machine's, as in linux-x64.
dotnet_processor() {
    uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/'
}

has_sdk() {
    local sdks
    sdks=$(dotnet --list-sdks 2>/dev/null) && [[ $'\n'$sdks == *$'\n10.'* ]]
}

# Puts a .NET 10 SDK on PATH: the one that is there, or else one in build/sdk.
need_sdk() {
    export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DOTNET_GENERATE_ASPNET_CERTIFICATE=false
    need_packages ca-certificates
    has_sdk && return
    local sdk=$PWD/build/sdk
    export DOTNET_ROOT=$sdk/lib/dotnet PATH=$sdk/lib/dotnet:$PATH
    export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
    has_sdk && return
    echo "Installing the .NET 10 SDK into build/sdk" >&2
    if command -v micromamba >/dev/null; then
        micromamba create -q -y -p "$sdk" -c conda-forge 'dotnet-sdk=10' 'dotnet-aspnetcore=10' >&2
    else
        need_packages curl libssl-dev
        curl -fsSL https://dot.net/v1/dotnet-install.sh |
            bash -s -- --channel 10.0 --install-dir "$DOTNET_ROOT" --no-path >&2
    fi
    has_sdk
}

# Builds a C# project without leaving build servers behind.
dotnet_build() {
    dotnet build "$@" --configuration Release --verbosity quiet --disable-build-servers \
        -consoleLoggerParameters:NoSummary >&2
}
