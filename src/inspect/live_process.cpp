#include "inspect/live_process.h"

#include "clr/purposes.h"
#include "inspect/live_image.h"
#include "inspect/minidump_image.h"
#include "os/mappings.h"
#include "profile/process_names.h"
#include "runtime/dac_search.h"
#include "support/error.h"
#include "support/messages.h"
#include "support/text.h"
#include "target/attach.h"
#include "target/discovery.h"
#include "target/obstacles.h"

#include <filesystem>
#include <thread>

namespace clrscope::inspect {
namespace {

// The process stays stopped for as long as the image lives, unless the hold is broken, which
// `check_still_there` tells.
class StoppedImage final : public Image {
public:
    explicit StoppedImage(const os::Process& target)
        : pid_(target.pid), stopped_(os::stop_process(target)) {
        memory = stopped_->memory;
        threads = stopped_->threads;
        origin.source = heap::Source::Stop;
    }

    void check_still_there() const override {
        if (!memory->get<uint8_t>(runtime_base)) {
            fail("process {} ended while it was being read.", pid_);
        }
        stopped_->check();
    }

private:
    pid_t pid_;
    DeferredMessages quiet_; // outlives the stop
    std::unique_ptr<os::StoppedProcess> stopped_;
};

std::vector<Range> resident_pages(const os::Process& target, Range range) {
    constexpr size_t kPagesAtOnce = 65'536;
    os::PageMap map(target);
    std::vector<Range> pages;
    for (Address at = range.start; at < range.end; at += kPagesAtOnce * kSmallestPage) {
        const auto states =
            map.states(at, std::min(kPagesAtOnce, (range.end - at) / kSmallestPage));
        for (size_t page = 0; page < states.size(); ++page) {
            if (states[page] == os::PageState::Resident) {
                add_page(pages, at + page * kSmallestPage, kSmallestPage);
            }
        }
    }
    return pages;
}

} // namespace

LiveProcess::LiveProcess(const os::Process& target, std::string runtime_folder)
    : target_(&target), runtime_folder_(std::move(runtime_folder)) {
    target::check_readable(target);
    target::reject_native_aot(target);
    if (target.socket_only) {
        fail("process {} shows only by its socket, and its memory can be read only through /proc. "
             "Share its PID namespace (shareProcessNamespace, or --pid container:NAME), and run as "
             "its "
             "user.",
             target.pid);
    }
    const std::string program = std::filesystem::path(target.executable_path()).filename().string();
    runtime_ = os::mapping_of(target, target::form_of(target) == target::Form::SingleFile
                                          ? without_deleted(program)
                                          : std::string(clr::kOwnRuntime));
    if (runtime_.path.empty()) {
        fail("process {} ({}) is not a .NET process. `clrscope ps` lists those that are.",
             target.pid, profile::program_name(target.arguments));
    }
    if (target::waits_to_start(target)) {
        target::reject_waiting(target);
    }
}

// The file on disk tells the build as well as its image does, unless an update has replaced it.
void LiveProcess::find_files() const {
    if (kIsWindows) {
        return;
    }
    const os::FileRoot root = target_->root();
    if (os::FileMemory image(target_->open_memory()); image.file()) {
        find_runtime(image, runtime_.start, runtime_.path, runtime_folder_, &root, true);
    } else if (os::FileMemory file(root.open_regular(runtime_.path)); file.file()) {
        find_runtime(file, 0, runtime_.path, runtime_folder_, &root, true);
    }
}

std::string LiveProcess::runtime_to_name() const {
    os::FileMemory file(target_->root().open_regular(runtime_.path));
    if (!file.file() || base_name(runtime_.path) != kRuntimeLibrary) {
        return "";
    }
    try {
        find_runtime(file, 0, runtime_.path, "", nullptr);
        return "";
    } catch (const Error&) {
        return (target_->sees_same_file(runtime_.path) ? "" : target_->root_path()) +
               std::filesystem::path(runtime_.path).parent_path().string();
    }
}

// A process of our own user could run any code as us anyway, so its own DAC is trusted.
void LiveProcess::describe_on_windows(Image& image) const {
    const bool trusts_it = runtime_folder_.empty() && target_->is_ours() &&
                           base_name(runtime_.path) == clr::kOwnRuntime;
    try {
        describe_windows_process(*target_,
                                 trusts_it
                                     ? std::filesystem::path(runtime_.path).parent_path().string()
                                     : runtime_folder_,
                                 image);
    } catch (const Error&) {
        if (needs_dac_) {
            throw;
        }
    }
}

void LiveProcess::describe(Image& image) const {
    image.runtime_base = runtime_.start;
    image.check_still_there();
    image.root = target_->root();
    if (kIsWindows) {
        return describe_on_windows(image);
    }
    try {
        RuntimeFiles files = find_runtime(*image.memory, runtime_.start, runtime_.path,
                                          runtime_folder_, &image.root, true);
        image.dac = std::move(files.dac);
        image.origin.runtime = files.version;
    } catch (const Error&) {
        if (needs_dac_) {
            throw;
        }
    }
    image.main_thread = static_cast<uint32_t>(target_->own_pid);
    image.origin.pid = static_cast<uint32_t>(target_->pid);
    image.origin.program = profile::program_name(target_->arguments);
    image.origin.time = read_clock(CLOCK_REALTIME) / kSecond;
    for (const os::Mapping& mapping : os::read_mappings(*target_)) {
        if (mapping.is_file || mapping.path == "[vdso]") {
            image.mappings.push_back(static_cast<const os::MappedFile&>(mapping));
        }
        if (mapping.access.starts_with('r')) {
            image.areas.push_back({mapping.start, mapping.end});
        }
    }
    image.resident_in = [target = *target_](Range range) { return resident_pages(target, range); };
    image.variable = [target = *target_](std::string_view name) { return target.variable(name); };
}

std::unique_ptr<Image> LiveProcess::glance() const {
    auto image = std::make_unique<Image>();
    Fd memory = target_->open_memory();
    if (!memory) {
        fail("cannot read process {}: {}. Run clrscope as root or with CAP_SYS_PTRACE.",
             target_->pid, errno_text());
    }
    image->memory = std::make_shared<os::FileMemory>(std::move(memory));
    image->origin.source = heap::Source::Stop;
    describe(*image);
    return image;
}

bool LiveProcess::use_stopped(const Use& use, bool is_last) const {
    StoppedImage image(*target_);
    bool is_done = false;
    try {
        describe(image);
        is_done = use(image, is_last) || is_last;
    } catch (const Error&) {
        // A process that has gone on can look damaged in any way.
        image.check_still_there();
        throw;
    }
    image.check_still_there();
    return is_done;
}

Nanos LiveProcess::while_stopped(const Use& use) const {
    constexpr Nanos kPatience = 20 * kSecond;
    constexpr std::chrono::milliseconds kLongestWait(200);
    constexpr int kMostBreaks = 3;
    // Ctrl-Z would leave the process stopped.
    const os::DeferredSuspension guard;
    Nanos deadline = monotonic_now() + kPatience;
    Nanos pause = 0;
    int breaks = 0;
    for (std::chrono::milliseconds wait(5);; wait = std::min(2 * wait, kLongestWait)) {
        const Nanos start = monotonic_now();
        try {
            const bool is_done =
                use_stopped(use, start > deadline || target_->state == os::Process::State::Stopped);
            pause += monotonic_now() - start;
            if (is_done) {
                return pause;
            }
        } catch (const os::HoldBroken& broken) {
            if (++breaks == kMostBreaks) {
                throw;
            }
            note("process {} was resumed while clrscope was stopped, and is read again",
                 target_->pid);
            pause += elapsed(start, broken.time);
            deadline = monotonic_now() + kPatience;
        }
        std::this_thread::sleep_for(wait);
    }
}

} // namespace clrscope::inspect
