#include "formats/profile_file.h"

#include "formats/etl/files.h"
#include "formats/etl/trace.h"
#include "formats/gcdump.h"
#include "formats/minidump.h"
#include "formats/nettrace/stream.h"
#include "formats/recording_layout.h"
#include "formats/recording_reader.h"
#include "formats/stack_readers.h"
#include "support/error.h"
#include "support/text.h"

#include <elf.h>

namespace clrscope::formats {
namespace {

constexpr size_t kLookedAt = 4096;
constexpr size_t kLongestMark = 16;

void reject_known(const std::string& path, std::string_view start) {
    const std::string_view mark = start.substr(0, kLongestMark);
    if (start.empty()) {
        fail("{} is empty: nothing was recorded into it. Record again.", path);
    }
    if (contains(mark, "CLRSHEAP") || is_gcdump(start)) {
        fail("{} is a heap snapshot. Read it with `clrscope heap`.", path);
    }
    if (start.starts_with(ELFMAG)) {
        fail("{} is a core or a program. Read a core with `clrscope heap` or `clrscope dump`.",
             path);
    }
    if (start.starts_with(Minidump::kMagic)) {
        fail("{} is a dump from Windows. Read it with `clrscope heap` or `clrscope dump`.", path);
    }
    if (contains(start.substr(0, 2 * kLongestMark), "!FastSerialization")) {
        fail("{} is an .etlx or .netperf file, which clrscope does not read. Give the .etl or "
             ".nettrace "
             "file, or convert it with `dotnet-trace convert --format speedscope`.",
             path);
    }
}

} // namespace

profile::Profile read_profile_file(const std::string& path, const ReadOptions& options) {
    Input input(path);
    std::string_view start = text_of(input.peek(kLookedAt));
    const auto starts_as = [&](std::string_view magic) {
        return !start.empty() && magic.starts_with(start.substr(0, magic.size()));
    };
    if (starts_as(nettrace::kMagic)) {
        return read_nettrace(input, options);
    }
    if (starts_as(recording::kMagic) ||
        (contains(start.substr(0, kLongestMark), "CLRSCOPE") && contains(start, "\x1A"))) {
        return read_recording(input, options);
    }
    if (input.archive() != nullptr && !etl::traces_in(*input.archive()).empty()) {
        return read_etl_archive(*input.archive(), options);
    }
    if (etl::looks_like_etl(bytes_of(start))) {
        return read_etl(input, options);
    }
    reject_known(path, start);
    if (looks_like_pprof(bytes_of(start))) {
        return read_pprof(input);
    }
    input.read_as_text();
    start = text_of(input.peek(kLookedAt));
    if (start.find('\0') != std::string_view::npos) {
        fail("{} is not a clrscope recording, nor in one of these formats: {}. Make one with "
             "`clrscope run` or `clrscope record`.",
             path, kOtherFormats);
    }
    // A frame may start with a brace too.
    std::string letters(start);
    std::erase_if(letters, [](char letter) { return contains(" \t\r\n", {&letter, 1}); });
    if (letters.starts_with("{\"") || letters.starts_with("{}") || letters.starts_with("[{")) {
        const bool is_of_chrome =
            letters[0] == '[' ||
            std::ranges::any_of(
                std::array{"traceEvents", "displayTimeUnit", "stackFrames", "otherData"},
                [&](const char* key) { return contains(letters, fmt::format("\"{}\":", key)); });
        return is_of_chrome ? read_chrome_trace(input, options) : read_speedscope(input, options);
    }
    if (looks_like_pprof_text(start)) {
        return read_pprof_text(input);
    }
    return looks_like_perf_script(start) ? read_perf_script(input) : read_folded(input, options);
}

} // namespace clrscope::formats
