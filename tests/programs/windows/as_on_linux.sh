#!/usr/bin/env bash
# Lets the tests of Linux run under Wine. A link to this, named `dotnet` or `clrscope`, starts the
# program of that name beside it. The tests know a process by the id that Linux has for it, so
# `dotnet` notes the one of Windows, and `clrscope` gets that.
ids=$WINEPREFIX/ids
arguments=()
if [[ $0 == */dotnet ]]; then
    export WINDOWS_ID_FILE=$ids/$$
    exec wine "$0.exe" "$@"
fi
for word in "$@"; do
    if [[ $word =~ ^[0-9]+$ && -e $ids/$word && -e /proc/$word ]]; then
        word=$(<"$ids/$word")
    elif [[ $word == */dotnet ]]; then
        word+=.exe
    fi
    arguments+=("$word")
done
exec wine "$0.exe" "${arguments[@]}"
