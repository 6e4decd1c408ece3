#!/usr/bin/env bash
# Makes the pictures in docs/pictures, from a run of examples/Warehouse.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/test_setup.sh

need_packages pngquant
prepare_programs "${LATE_RUNTIMES##* }"
"$PYTHON" scripts/pictures.py "build/runtimes/${LATE_RUNTIMES##* }/dotnet"
pngquant --force --strip --ext .png docs/pictures/*.png
