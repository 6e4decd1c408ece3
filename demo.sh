#!/usr/bin/env bash
# Builds clrscope and the bundled example, profiles the example, and shows the result.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"
source scripts/setup.sh

./build.sh
need_sdk
dotnet_build examples/Orders

set -x
build/clrscope run -o build/orders.clrscope -- dotnet build/dotnet/bin/Orders/release/Orders.dll
build/clrscope report build/orders.clrscope --function FindCustomer
build/clrscope export build/orders.clrscope --format html -o build/orders.html
: "To explore it in the browser: build/clrscope view build/orders.clrscope"
