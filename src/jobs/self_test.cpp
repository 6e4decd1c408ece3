#include "jobs/doctor.h"

#include "clr/versions.h"
#include "formats/recording_reader.h"
#include "jobs/self_test_program.h"
#include "os/child.h"
#include "os/output_file.h"
#include "os/own_process.h"
#include "profile/analysis.h"
#include "profile/sites.h"
#include "support/environment.h"
#include "support/error.h"
#include "support/text.h"
#include "target/libraries.h"

#include <filesystem>
#include <thread>

namespace clrscope::jobs {

namespace {

constexpr int kSelfTestMilliseconds = 6000;
// At this rate a share is off by at most about a point by chance.
constexpr const char* kSelfTestRate = "1000";
constexpr double kMostPointsOff = 3;

// It goes with what is in it.
class ScratchFolder {
public:
    ScratchFolder() {
        std::error_code error;
        std::filesystem::create_directories(path_, error);
    }
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;

    ~ScratchFolder() {
        std::error_code error;
        std::filesystem::remove_all(path_, error);
    }

    std::string path_of(std::string_view ending) const {
        return fmt::format("{}/{}{}", path_, kSelfTestName, ending);
    }

    void add(std::string_view ending, std::string_view contents) const {
        os::OutputFile file(path_of(ending), os::OutputFile::Export);
        if (!os::write_all(file.file().get(), bytes_of(contents))) {
            fail("cannot write {}: {}. Make room there.", file.path(), errno_text());
        }
        file.commit();
    }

private:
    std::string path_ = os::cache_folder(fmt::format("self-test-{}", getpid()));
};

profile::Profile record_known_program() {
    const ScratchFolder folder;
    folder.add(".dll", self_test_program(kSelfTestMilliseconds));
    folder.add(
        ".runtimeconfig.json",
        fmt::format(
            R"({{"runtimeOptions": {{"rollForward": "Major", "framework": {{"name": "{}", "version": "{}.0.0"}}}}}})",
            "Microsoft.NETCore.App", clr::kVersions.front().major));
    const std::string root = own_variable("DOTNET_ROOT").value_or("");
    os::CapturedChild run(
        {target::own_program(), "run", "--cpu", "--rate", kSelfTestRate, "-o",
         folder.path_of(".clrscope"), "--",
         root + (root.empty() ? "" : "/") + (kIsWindows ? "dotnet.exe" : "dotnet"),
         folder.path_of(".dll")});
    const Nanos deadline = monotonic_now() + 60 * kSecond;
    while (!run.status() && monotonic_now() < deadline) {
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    if (run.status() != 0) {
        fail("the program of the self-test {}. It needs `dotnet` of {} in DOTNET_ROOT or on PATH. "
             "{}",
             run.status() ? "has failed" : "has not ended", clr::supported_versions().view(),
             printable(run.messages(size_t{1} << 20U).value_or(""), 400));
    }
    return formats::read_recording(folder.path_of(".clrscope"));
}

double time_under(const profile::Analysis& analysis, std::string_view name) {
    uint64_t sum = 0;
    analysis.functions.for_each([&](profile::FunctionId id, const auto& weight) {
        sum += analysis.name_of(id) == name ? weight.total : 0;
    });
    return static_cast<double>(sum);
}

Check judged(std::string name, bool is_right, std::string detail) {
    return {std::move(name), is_right ? Check::Works : Check::Fails, std::move(detail),
            is_right ? ""
                     : "Try again on an idle machine. If it fails there too, do not rely on CPU "
                       "profiles here."};
}

} // namespace

std::vector<Check> run_self_test() {
    const profile::Analysis analysis(record_known_program(), profile::Filter{});
    std::array<double, kKnownParts.size()> times{};
    std::ranges::transform(kKnownParts, times.begin(), [&](const KnownPart& part) {
        return time_under(analysis, fmt::format("{}.{}", kSelfTestName, part.method));
    });
    const double truncated = time_under(analysis, profile::kTruncatedMarker);
    const double all = std::max(times[0] + times[1] + times[2] + times[3], 1.);
    double worst = 0;
    for (size_t index = 0; index < times.size(); ++index) {
        times[index] *= 100 / all;
        worst = std::max(worst, std::abs(times[index] - 10 * kKnownParts[index].tenths));
    }
    const double sampled = std::max(static_cast<double>(analysis.total()), 1.);
    const double counted =
        static_cast<double>(elapsed(analysis.totals.agent_cpu, analysis.totals.kernel_cpu));
    return {judged("shares", worst <= kMostPointsOff,
                   fmt::format("Methods with 10, 30 and 60% of the CPU time got {:.1f}, {:.1f} and "
                               "{:.1f}%, and one that sleeps {:.1f}%.",
                               times[0], times[1], times[2], times[3])),
            judged("total", std::abs(sampled - counted) <= counted / 10,
                   fmt::format("The samples have {}, and the system counted {}.",
                               format_time(analysis.total()),
                               format_time(static_cast<Nanos>(counted)))),
            judged("call stacks", truncated <= sampled / 100 && analysis.total() != 0,
                   fmt::format("{:.1f}% of the time has a complete call stack.",
                               100 - 100 * truncated / sampled))};
}

} // namespace clrscope::jobs
