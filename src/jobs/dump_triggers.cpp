#include "jobs/dump_triggers.h"

#include "base/patterns.h"
#include "clr/purposes.h"
#include "jobs/dumps.h"
#include "jobs/recording_steps.h"
#include "os/mappings.h"
#include "os/output_file.h"
#include "profile/process_names.h"
#include "reports/dump/dump_reports.h"
#include "wire/protocol.h"

#include "support/text.h"
#include <filesystem>
#include <fmt/format.h>

namespace clrscope::jobs {
namespace {

namespace fs = std::filesystem;

constexpr Nanos kMemoryInterval = 50 * kMillisecond;
constexpr std::string_view kCrashEnding = kIsWindows ? "-crash.dmp" : "-crash.core";

} // namespace

DumpTriggers::DumpTriggers(DumpConditions conditions, const RecordingRequest& request,
                           const std::vector<std::string>& command)
    : conditions_(std::move(conditions)), symbols_(request.symbols) {
    const fs::path folder =
        request.output.starts_with("/dev/") ? "" : fs::path(request.output).parent_path();
    stem_ = (folder / fresh_path(command, fmt::format("-{}", getpid()))).string();
}

os::Variables DumpTriggers::variables() const {
    if (!conditions_.crash) {
        return {};
    }
    const std::string stem = fs::absolute(stem_).string();
    return {
        {"DOTNET_DbgEnableMiniDump", "1"},
        {"DOTNET_DbgMiniDumpType", kIsWindows ? "4" : "2"},
        // createdump takes '%' for the start of a field.
        {"DOTNET_DbgMiniDumpName", fmt::format("{}-%p{}", escaped(stem, "%", '%'), kCrashEnding)},
        // Or else it writes into the program's output.
        {"DOTNET_CreateDumpLogToFile", stem + ".log"}};
}

void DumpTriggers::check(capture::Recorder& recorder) {
    recorder.release_throws([&](const os::Process& target, const capture::HeldThrow& held) {
        Patterns patterns;
        std::ranges::for_each(conditions_.exceptions,
                              [&](const std::string& each) { patterns.add(each); });
        if (patterns.match_dotted(held.type.c_str())) {
            take(target, "exception", {held.thread}, held.time + wire::kLongestThrowHold);
        }
    });
    const bool is_due = monotonic_now() >= due();
    memory_due_ = is_due ? monotonic_now() + kMemoryInterval : memory_due_;
    for (const os::Process& target : recorder.targets()) {
        if (const uint64_t size = is_due ? target.resident_size() : 0;
            is_due && size >= conditions_.memory) {
            take(target, "memory", {.resident = size});
        }
        if (const std::string id = std::to_string(target.own_pid); !runtimes_.contains(id)) {
            runtimes_[id] =
                fs::path(os::mapping_of(target, clr::kOwnRuntime).path).parent_path().string();
        }
    }
    analyse_new();
}

void DumpTriggers::take(const os::Process& target, std::string_view kind,
                        const process::Cause& cause, Nanos latest) {
    const std::string path = fmt::format("{}-{}-{}{}", stem_, target.pid, kind, kDumpEnding);
    if (profile::is_sdk_tool(target.arguments) || !taken_.insert(path).second) {
        return;
    }
    try {
        capture_dump(target, path, cause, latest);
        new_.emplace_back(path, std::to_string(target.own_pid));
    } catch (const Error& error) {
        note("no dump was taken: {}", error.what());
    }
}

void DumpTriggers::analyse_new() {
    for (const auto& [path, id] : std::exchange(new_, {})) {
        try {
            const Diagnosed seen = diagnose({path, {runtimes_[id], ""}, symbols_, ""});
            formats::Output out(STDERR_FILENO);
            out.write("\n");
            reports::write_diagnoses({&seen.dump, &out}, seen.found, path);
            out.flush();
        } catch (const Error& error) {
            print_note(error.what());
        }
    }
}

void DumpTriggers::finish() {
    if (!conditions_.crash) {
        return;
    }
    std::error_code error;
    const std::string start = fs::path(stem_).filename().string() + "-";
    for (const std::string& name : os::names_in(fs::absolute(stem_).parent_path().string())) {
        if (name.starts_with(start) && name.ends_with(kCrashEnding)) {
            const std::string path = fs::path(stem_).replace_filename(name).string();
            note("wrote {} ({}), which holds all the process's memory", path,
                 format_bytes(os::size_of(os::open_regular_file(path))));
            if (!os::keep_to_own_user(path)) {
                note("other users may be able to read {}. Move it to a folder of your own.", path);
            }
            new_.emplace_back(
                path, name.substr(start.size(), name.size() - start.size() - kCrashEnding.size()));
        }
    }
    if (const auto log = os::read_file(stem_ + ".log"); log && new_.empty()) {
        note("no dump of the crash was written. createdump said: {}",
             fmt::join(split(*log, '\n'), "; "));
    }
    fs::remove(stem_ + ".log", error);
    analyse_new();
}

} // namespace clrscope::jobs
