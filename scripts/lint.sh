#!/usr/bin/env bash
# Checks the format, lint and types of all code. It needs a build with the tests.
# Past TIDY_DEADLINE, in seconds since 1970, clang-tidy checks only the files that have changed.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/setup.sh

need_packages clang-format-19 clang-tidy-19 shellcheck flake8 mypy git

sources() {
    git ls-files --cached --others --exclude-standard "$@"
}

# clang-tidy takes seconds for a file, so each pass is remembered under the hash of all that the
# file includes.
tidy() {
    local file=$1 object command key
    if (($(date +%s) > ${TIDY_DEADLINE:-99999999999})) && ! grep -qxF "$file" <<<"$CHANGED"; then
        echo "Out of time, so clang-tidy skips $file, which has not changed."
        return
    fi
    object=$(ninja -C build/tidy -t query "$PWD/$file" | grep -m1 '\.o$' | tr -d ' ')
    command=$(ninja -C build/tidy -t commands -s "$object")
    key=$({
        cat .clang-tidy "$file"
        echo "$command"
        sh -c "${command%% -MD *} -M -H -o /dev/null \"\$0\"" "$PWD/$file" 2>&1 |
            sed -n 's/^\.\+ //p' | sort -u | xargs -r -d '\n' cat
    } | sed "s|$PWD||g" | sha256sum | cut -c1-40)
    [[ -e $TIDY_PASSES/$key ]] && return
    clang-tidy-19 -p build/tidy --quiet "$file" 2> >(grep -v 'warnings\? generated' >&2) || return 1
    touch "$TIDY_PASSES/$key"
}
export -f tidy
# It takes each file alone. It cannot read GCC's precompiled headers, and without them it also finds missing includes.
cmake -S . -B build/tidy -G Ninja --log-level=WARNING -DCLRSCOPE_TESTS=ON -DCLRSCOPE_STRICT=ON \
    -DCLRSCOPE_UNITY=OFF -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON >/dev/null
export TIDY_PASSES=${XDG_CACHE_HOME:-$HOME/.cache}/clrscope/clang-tidy-passes
mkdir -p "$TIDY_PASSES"
base=$(git merge-base HEAD '@{upstream}' 2>/dev/null || true)
[[ -n $base && $base != $(git rev-parse HEAD) ]] || base=$(git rev-parse --verify --quiet HEAD~1 || echo HEAD)
# A header stands for the source file beside it.
CHANGED=$(git diff --name-only "$base" | sed 's/\.h$/.cpp/')
export CHANGED

scripts/check_layout.py
sources '*.h' '*.c' '*.cpp' | xargs clang-format-19 --dry-run --Werror
sources '*.sh' .ci/run | xargs shellcheck --external-sources
sources '*.py' | xargs /usr/bin/python3 -m flake8
/usr/bin/python3 -m mypy bench debugger scripts
need_node_modules
npx --no-install prettier --log-level warn --check "ui/**/*.{ts,tsx,mjs}" "tests/**/*.mjs"
npx --no-install eslint --max-warnings 0 src ui tests
npx --no-install tsc
npx --no-install tsc --project ui
# shellcheck disable=SC2016 # the inner shell expands it
{ sources '*.cpp' | grep -xFf <(echo "$CHANGED") || true; sources '*.cpp' | grep -vxFf <(echo "$CHANGED") || true; } |
    xargs -P "$(nproc)" -n 1 bash -c 'tidy "$0"'
echo "Lint passed."
