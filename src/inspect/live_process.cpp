#include "inspect/live_process.h"

#include "capture/attach.h"
#include "capture/discovery.h"
#include "capture/suspended_start.h"
#include "inspect/live_image.h"
#include "inspect/runtime_files.h"
#include "profile/process_names.h"
#include "support/error.h"
#include "support/text.h"

#include <filesystem>
#include <sstream>
#include <thread>

namespace clrscope::inspect {

LiveProcess::LiveProcess(const capture::Target& target, std::string runtime_folder)
    : target_(&target), runtime_folder_(std::move(runtime_folder)) {
    capture::check_readable(target);
    capture::reject_native_aot(target);
    if (target.distant) {
        fail("process {} shows only by its socket, and its memory can be read only through /proc. "
             "Share "
             "its PID namespace (shareProcessNamespace, or --pid container:NAME), and run as its "
             "user.",
             target.pid);
    }
    std::error_code error;
    const std::string program =
        std::filesystem::read_symlink(target.proc_path("exe"), error).filename();
    runtime_ = target.mapping_of(capture::form_of(target) == capture::Form::SingleFile
                                     ? without_deleted(program)
                                     : std::string(kRuntimeLibrary));
    if (runtime_.path.empty()) {
        fail("process {} ({}) is not a .NET process. `clrscope ps` lists those that are.",
             target.pid, profile::program_name(target.arguments));
    }
    if (capture::waits_to_start(target)) {
        capture::reject_waiting(target);
    }
}

// The file on disk tells the build as well as its image does, unless an update has replaced it.
void LiveProcess::find_files() const {
    const FileRoot root = target_->root();
    if (FileMemory image(open_regular_file(target_->proc_path("mem"))); image.file()) {
        find_runtime(image, runtime_.start, runtime_.path, runtime_folder_, &root, true);
    } else if (FileMemory file(root.open_regular(runtime_.path)); file.file()) {
        find_runtime_of_file(file, runtime_.path, runtime_folder_, root);
    }
}

void LiveProcess::describe(Image& image) const {
    constexpr size_t kLargestMap = size_t{256} << 20U;
    image.runtime_base = runtime_.start;
    image.check_still_there();
    image.root = target_->root();
    RuntimeFiles files = find_runtime(*image.memory, runtime_.start, runtime_.path, runtime_folder_,
                                      &image.root, true);
    image.dac = std::move(files.dac);
    image.main_thread = static_cast<uint32_t>(target_->own_pid);
    image.origin.runtime = files.version;
    image.origin.pid = static_cast<uint32_t>(target_->pid);
    image.origin.program = profile::program_name(target_->arguments);
    image.origin.time = read_clock(CLOCK_REALTIME) / kSecond;
    for (const std::string& line :
         split(read_file(target_->proc_path("maps"), kLargestMap).value_or(""), '\n')) {
        if (const auto mapping = parse_mapping(line);
            mapping && (mapping->is_file || mapping->path == "[vdso]")) {
            image.mappings.push_back(static_cast<const formats::MappedFile&>(*mapping));
        }
    }
}

std::unique_ptr<Image> LiveProcess::glance() const {
    auto image = std::make_unique<Image>();
    Fd memory = open_regular_file(target_->proc_path("mem"));
    if (!memory) {
        fail("cannot read process {}: {}. Run clrscope as root or with CAP_SYS_PTRACE.",
             target_->pid, errno_text());
    }
    image->memory = std::make_shared<FileMemory>(std::move(memory));
    image->origin.source = heap::Source::Stop;
    describe(*image);
    return image;
}

bool LiveProcess::use_stopped(const Use& use, bool is_last) const {
    const auto image = stop_process(*target_);
    bool is_done = false;
    try {
        describe(*image);
        is_done = use(*image, is_last) || is_last;
    } catch (const Error&) {
        // A process that has gone on can look damaged in any way.
        image->check_still_there();
        throw;
    }
    image->check_still_there();
    return is_done;
}

Nanos LiveProcess::while_stopped(const Use& use) const {
    constexpr Nanos kPatience = 20 * kSecond;
    constexpr std::chrono::milliseconds kLongestWait(200);
    constexpr int kMostBreaks = 3;
    const NoJobStop guard;
    Nanos deadline = monotonic_now() + kPatience;
    Nanos pause = 0;
    int breaks = 0;
    for (std::chrono::milliseconds wait(5);; wait = std::min(2 * wait, kLongestWait)) {
        const Nanos start = monotonic_now();
        try {
            const bool is_done = use_stopped(use, start > deadline || target_->state == 'T');
            pause += monotonic_now() - start;
            if (is_done) {
                return pause;
            }
        } catch (const HoldBroken& broken) {
            if (++breaks == kMostBreaks) {
                throw;
            }
            note("process {} was let go while clrscope was stopped, and is read again",
                 target_->pid);
            pause += elapsed(start, broken.time);
            deadline = monotonic_now() + kPatience;
        }
        std::this_thread::sleep_for(wait);
    }
}

std::optional<LiveMapping> parse_mapping(const std::string& line) {
    LiveMapping mapping;
    std::istringstream in(line);
    char dash = 0;
    std::string device;
    uint64_t inode = 0;
    in >> std::hex >> mapping.start >> dash >> mapping.end >> mapping.access >> mapping.offset >>
        device >> std::dec >> inode;
    if (!in || dash != '-' || mapping.access.size() != 4) {
        return std::nullopt;
    }
    std::getline(in >> std::ws, mapping.path);
    mapping.is_file = inode != 0;
    return mapping;
}

} // namespace clrscope::inspect
