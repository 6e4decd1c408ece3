#include "jobs/targets.h"

#include "base/system.h"
#include "formats/gcdump.h"
#include "formats/minidump.h"
#include "formats/snapshot.h"
#include "support/error.h"
#include "support/text.h"
#include "target/discovery.h"

#include <elf.h>

#include <filesystem>

namespace clrscope::jobs {
namespace {

namespace fs = std::filesystem;

std::string start_of(const Fd& file) {
    std::string start(SELFMAG * 4, '\0');
    start.resize(os::read_at(file, 0, {reinterpret_cast<uint8_t*>(start.data()), start.size()}));
    return start;
}

bool is_dump(std::string_view start) {
    return start.starts_with(ELFMAG) || start.starts_with(formats::Minidump::kMagic);
}

// It may be packed.
bool is_gcdump_file(const Fd& file) {
    try {
        return file && formats::is_gcdump(text_of(
                           formats::Input(os::path_through(file)).peek(formats::kGcdumpMark)));
    } catch (const Error&) {
        return false;
    }
}

[[noreturn]] void reject_foreign(const std::string& path, std::string_view start) {
    constexpr std::array<std::string_view, 6> kPacked{"\x1F\x8B",
                                                      "PK",
                                                      "\x28\xB5\x2F\xFD",
                                                      "\xFD"
                                                      "7zXZ",
                                                      "\x04\x22\x4D\x18",
                                                      "BZh"};
    if (start.empty()) {
        fail("{} is empty. Take or copy it again.", path);
    }
    if (std::ranges::any_of(kPacked,
                            [&](std::string_view mark) { return start.starts_with(mark); })) {
        fail("{} is compressed or an archive: unpack it first. A trace is read by `clrscope "
             "report`.",
             path);
    }
    fail("{} is {}. Take one with {}.", path,
         contains(start, "CLRSCOPE") || start.starts_with("Nettrace")
             ? "a recording, which `clrscope report` reads, and holds no heap"
             : "neither a heap snapshot nor a core",
         "`clrscope snapshot` or `clrscope dump capture`");
}

} // namespace

bool names_a_process(const std::string& target) {
    std::error_code error;
    if (is_number(target)) {
        return !fs::is_regular_file(target, error);
    }
    if (kIsWindows &&
        (target.find_first_of("\\:") != std::string::npos || target.ends_with(".dmp"))) {
        return false;
    }
    if (contains(target, "/") || fs::is_socket(target, error)) {
        return fs::is_socket(target, error);
    }
    if (!fs::exists(target, error)) {
        return true;
    }
    // A program's own file or folder is often there.
    return fs::is_directory(target, error) || target.ends_with(".dll") ||
           (fs::exists(target + ".dll", error) && access(target.c_str(), X_OK) == 0);
}

os::Process find_process(const std::string& target) {
    try {
        return target::choose_target(target);
    } catch (const Error& error) {
        if (std::string_view(error.what()).starts_with("no .NET process")) {
            fail("there is no file '{}', and {}", target, error.what());
        }
        throw;
    }
}

TargetFile open_file(const std::string& path) {
    errno = 0;
    Fd file = os::open_regular_file(path);
    if (!file) {
        fail("cannot read {}: {}. Give {}.", path,
             errno != 0 ? errno_text() : "it is not a plain file",
             kIsWindows ? "a process id, a snapshot or a dump"
                        : "a process id, a snapshot or a core");
    }
    const std::string start = start_of(file);
    using enum TargetFile::Kind;
    if (is_dump(start) || formats::is_snapshot(start)) {
        return {std::move(file), is_dump(start) ? Core : Snapshot};
    }
    if (!is_gcdump_file(file)) {
        reject_foreign(path, start);
    }
    return {std::move(file), Gcdump};
}

bool holds_heap(const std::string& path) {
    const Fd file = os::open_regular_file(path);
    const std::string start = start_of(file);
    return is_dump(start) || formats::is_snapshot(start) || is_gcdump_file(file);
}

} // namespace clrscope::jobs
