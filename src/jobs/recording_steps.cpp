#include "jobs/recording_steps.h"

#include "formats/recording_reader.h"
#include "profile/late_symbols.h"
#include "profile/process_names.h"
#include "reports/text_report.h"
#include "target/attach.h"
#include "target/obstacles.h"

#include <fmt/chrono.h>

#include <filesystem>

namespace clrscope::jobs {
namespace {

// The full summary reads the file back, which for a long recording would take more memory than
// recording did.
constexpr uintmax_t kLargestSummarised = 4U << 20U;
// Their table is what the run is for.
constexpr uintmax_t kLargestWithTests = 64U << 20U;

// Downloads take seconds, and would cost samples during the recording.
void add_downloaded_symbols(const symbols::SymbolSources& sources, const std::string& path) {
    profile::Profile profile = formats::read_recording(path);
    symbols::SymbolStore store(sources);
    profile::add_symbols(profile, store);
    os::ReplacementFile file(std::filesystem::canonical(path).string());
    formats::write_recording(file.file().get(), path, profile);
    file.commit();
}

} // namespace

std::string output_path(const RecordingRequest& request,
                        const std::vector<std::string>& arguments) {
    return request.output.empty() ? fresh_path(arguments, ".clrscope") : request.output;
}

std::string fresh_path(const std::vector<std::string>& arguments, std::string_view ending) {
    std::string name = profile::program_name(arguments).substr(0, 64);
    std::ranges::replace_if(
        name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '.'; }, '_');
    const std::string stem =
        fmt::format("{}-{:%Y%m%d-%H%M%S}", name, fmt::localtime(std::time(nullptr)));
    std::string path = stem + std::string(ending);
    std::error_code error;
    for (int number = 2; std::filesystem::exists(path, error); ++number) {
        path = fmt::format("{}-{}{}", stem, number, ending);
    }
    return path;
}

void fail_on_problem(capture::Recorder& recorder) {
    if (const auto problems = recorder.take_problems(); !problems.empty()) {
        throw Error(problems.front());
    }
}

void attach(capture::Recorder& recorder, const os::Process& target, const profile::Labels& labels) {
    if (target::waits_to_start(target)) {
        target::check_recordable(target);
        target::let_start(target);
        note("process {} was waiting for a diagnostic tool, and has now started", target.pid);
    }
    // On a busy machine, putting hooks in can take seconds.
    const Nanos limit = (target.state != os::Process::State::Running ? 3 : 10) * kSecond;
    recorder.add_agent(target::connect_to_agent(target), target, labels);
    const Nanos deadline = monotonic_now() + limit;
    while (recorder.process_count() == 0 && recorder.has_agents() && monotonic_now() < deadline) {
        recorder.poll({}, deadline);
    }
    fail_on_problem(recorder);
    if (recorder.process_count() == 0) {
        throw target::NoAnswer(fmt::format(
            "the agent in process {} does not answer: the process is stopped, hung or ending. "
            "`clrscope dump analyze {}` shows where it stands, and `kill -CONT` continues a "
            "stopped one.",
            target.pid, target.pid));
    }
}

void conclude(const RecordingRequest& request, const std::string& path, const capture::Tally& tally,
              bool summarises) {
    std::error_code error;
    const bool regular = std::filesystem::is_regular_file(path, error);
    if (regular && !request.symbols.server.empty()) {
        add_downloaded_symbols(request.symbols, path);
    }
    if (!summarises) {
        return;
    }
    formats::Output out(STDERR_FILENO);
    if (regular && std::filesystem::file_size(path, error) <=
                       (request.sampling.tests ? kLargestWithTests : kLargestSummarised)) {
        out.write("\n");
        reports::write_summary(profile::Analysis(formats::read_recording(path), {.overloads = ""}),
                               out);
    } else {
        out.print("\n{} taken, {} of them truncated. {} lost.{}\n", counted(tally.stacks, "stack"),
                  format_count(tally.truncated), format_count(tally.lost),
                  regular ? " A recording of this size gets no summary here." : "");
    }
    out.print("\nWrote {0}. Next:\n  clrscope report {0}\n  clrscope export {0} --format html -o "
              "flame.html\n",
              printable(shell_word(path)));
    try {
        out.flush();
    } catch (const Error&) {
        return; // a closed stderr does not undo the recording
    }
}

} // namespace clrscope::jobs
