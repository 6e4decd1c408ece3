# shellcheck shell=bash
# What the tests and the benchmarks both need. Source this from the project's root.
source scripts/setup.sh

# The one that runs every test comes last.
export LATE_RUNTIMES="8.0.34 9.0.23 11.0.0 10.0.15"
export ALL_RUNTIMES="8.0.0 8.0.34 9.0.4 9.0.23 11.0.0 10.0.0 10.0.15"
export ARM64_RUNTIMES="8.0.31 9.0.23 10.0.14"
export WINDOWS_RUNTIMES="8.0.34 9.0.23 11.0.0 10.0.15"
export RECORDED_ON_WINDOWS="8.0.34 10.0.15"
export MUSL_RUNTIME=10.0.15-musl
export OLD_GLIBC_RUNTIMES="8.0.34-glibc2.17 10.0.15-glibc2.28"
# Debian's own, which sees Debian's Python packages.
export PYTHON=/usr/bin/python3 PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$PWD/scripts

# Builds clrscope, the test programs and the peers, and installs the given runtimes.
prepare_programs() {
    need_packages libgtest-dev librapidcheck-dev python3 wrk libjemalloc2 gdb \
        python3-selenium chromium chromium-driver postgresql mariadb-server-core redis-tools
    ./build.sh -DCLRSCOPE_TESTS=ON -DCLRSCOPE_STRICT=ON
    need_sdk
    dotnet_build tests/programs/Programs.slnx
    scripts/install_runtimes.sh "$@"
    local peer
    for peer in dotnet-trace dotnet-dump dotnet-gcdump; do
        [[ -x build/tools/$peer ]] ||
            dotnet tool install "$peer" --version 10.0.750501 --tool-path build/tools >&2 ||
            echo "$peer could not be installed: the checks against it are skipped." >&2
    done
}
