#!/usr/bin/env bash
# Checks the format, lint and types of all code. It needs a build with the tests.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/setup.sh

need_packages clang-format-19 clang-tidy-19 shellcheck flake8 mypy git

sources() {
    git ls-files --cached --others --exclude-standard "$@"
}

scripts/check_layout.py
sources '*.h' '*.c' '*.cpp' | xargs clang-format-19 --dry-run --Werror
sources '*.sh' .ci/run | xargs shellcheck --external-sources
sources '*.py' | xargs /usr/bin/python3 -m flake8
/usr/bin/python3 -m mypy bench debugger scripts
need_node_modules
npx --no-install prettier --log-level warn --check "ui/**/*.{ts,tsx,mjs}" "tests/**/*.mjs" "vscode/*.ts"
npx --no-install eslint --max-warnings 0 ui tests vscode
npx --no-install tsc --project ui
(cd vscode && need_node_modules)
npx --no-install tsc --project vscode
# clang-tidy cannot read GCC's precompiled headers.
cmake -S . -B build/tidy -G Ninja --log-level=WARNING -DCLRSCOPE_TESTS=ON -DCLRSCOPE_STRICT=ON \
    -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON >/dev/null
cmake --build build/tidy --target protobuf_sources >/dev/null
scripts/tidy.py build/tidy
echo "Lint passed."
