#include "capture/obstacles.h"
#include "inspect/live_image.h"
#include "inspect/tracer.h"
#include "support/messages.h"
#include "support/text.h"

#include <fcntl.h>

namespace clrscope::inspect {
namespace {

Fd open_memory(const capture::Target& target) {
    Fd file(open(target.proc_path("mem").c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) {
        reject_trace(target, target.pid, errno);
    }
    return file;
}

class StoppedImage final : public Image {
public:
    StoppedImage(const capture::Target& target, Fd file) : pid_(target.pid), tracer_(target) {
        memory = std::make_shared<FileMemory>(std::move(file));
        origin.source = heap::Source::Stop;
        threads = tracer_.threads();
    }

    void check_still_there() const override {
        if (!memory->get<uint8_t>(runtime_base)) {
            fail("process {} ended while it was being read.", pid_);
        }
        tracer_.check();
    }

private:
    pid_t pid_;
    DeferredMessages quiet_; // outlives the tracer
    Tracer tracer_;
};

} // namespace

void reject_trace(const capture::Target& target, pid_t tid, int cause) {
    // The runtime could not write a dump either.
    if (const pid_t tracer = capture::tracer_of(tid); tracer != 0) {
        fail("cannot stop process {}: {} is tracing it, and a process can have one tracer only. "
             "Detach that debugger, or have it write a core.",
             target.pid, capture::process_label(tracer));
    }
    throw CannotStop(fmt::format("cannot stop process {}: {}. Run clrscope as root or with "
                                 "CAP_SYS_PTRACE (see kernel.yama.ptrace_scope).",
                                 target.pid, errno_text(cause)));
}

Nanos longest_hold(const capture::Target& target) {
    constexpr Nanos kAtLeast = 60 * kSecond;
    constexpr Nanos kPerByte = 20;
    return kAtLeast + target.resident_size() * kPerByte;
}

formats::ThreadRegisters identify_thread(const capture::Target& target, pid_t tid) {
    const auto own_file = [&](std::string_view name) {
        return read_file(target.proc_path(fmt::format("task/{}/{}", tid, name))).value_or("");
    };
    const std::string status = own_file("status");
    const std::string name = own_file("comm");
    const size_t line = status.find("\nNSpid:");
    return {static_cast<uint32_t>(
                line == std::string::npos
                    ? tid
                    : std::stoi(status.substr(status.rfind('\t', status.find('\n', line + 1))))),
            {},
            name.substr(0, name.rfind('\n'))};
}

std::unique_ptr<Image> stop_process(const capture::Target& target) {
    return std::make_unique<StoppedImage>(target, open_memory(target));
}

} // namespace clrscope::inspect
