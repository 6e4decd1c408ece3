#!/usr/bin/env bash
# Builds the VS Code extension. scripts/package.sh calls it.
#   scripts/package_vscode.sh VERSION TREES FILE
# TREES has the contents of a tarball for each processor.
set -euo pipefail
version=$1 trees=$2 file=$3
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/setup.sh

need_node_modules
(cd vscode && need_node_modules)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
bundle=(npx --no-install esbuild --bundle --log-level=warning --target=es2022 "--outdir=$folder")
"${bundle[@]}" vscode/extension.ts --platform=node --external:vscode
"${bundle[@]}" vscode/bridge.ts
cp -r "$trees" "$folder/native"
cp LICENSE "$folder"
# The links of the manual lead nowhere in the editor.
sed -E 's/\[([^]]*)\]\([^)]*\)/\1/g' docs/vscode.md >"$folder/README.md"
cp vscode/package.json "$folder"
vsce=$PWD/vscode/node_modules/.bin/vsce
cd "$folder"
npm pkg set "version=$version"
npm pkg delete devDependencies private
touch .vscodeignore
"$vsce" package --no-dependencies --allow-missing-repository --out "$file" >/dev/null
