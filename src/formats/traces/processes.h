#pragma once

// What a trace says about its process.

#include "formats/event_kind.h"
#include "support/windows_text.h"

#include <fmt/format.h>

#include <algorithm>

namespace clrscope::formats::traces {

// With the slashes of Linux in every path.
inline std::vector<std::string> split_command_line(std::string_view line) {
    std::vector<std::string> words = words_of_command(with_slashes(std::string(line)));
    if (!words.empty() && words[0].ends_with("dotnet.exe")) {
        words[0].resize(words[0].size() - 4);
    }
    return words;
}

// The version numbers in the event are those of files, so the runtime's folder says it best.
inline std::string runtime_version(ByteReader& in, std::string& command_line) {
    const auto numbers = in.fixed<std::array<uint16_t, 10>>();
    in.take(sizeof(uint32_t) + 1); // how it started
    command_line = wide_text(in);
    in.take(2 * sizeof(uint64_t));
    const std::string path = with_slashes(wide_text(in));
    if (const std::vector<std::string> parts = split(path, '/');
        parts.size() >= 3 && parts.end()[-3] == "Microsoft.NETCore.App") {
        return parts.end()[-2];
    }
    // .NET Core 3 says 4 here.
    constexpr uint16_t kFirstTrueVersion = 5;
    return numbers[2] >= kFirstTrueVersion
               ? fmt::format("{}.{}.{}", numbers[2], numbers[3], numbers[4])
               : "";
}

} // namespace clrscope::formats::traces
