#pragma once

#include "os/process.h"
#include "os/signals.h"
#include "runtime/image.h"

#include <functional>

namespace clrscope::inspect {

using namespace runtime;

// A process whose runtime can be read from outside.
class LiveProcess {
public:
    // `runtime_folder` may be empty.
    LiveProcess(const os::Process& target, std::string runtime_folder);

    const os::Process& target() const { return *target_; }
    // Adds what does not depend on how the image was made.
    void describe(Image& image) const;
    // Fails if the files of its runtime are not to be had.
    void find_files() const;
    // Its images then lack the DAC where that is not to be had, which will do for copying memory.
    void do_without_dac() { needs_dac_ = false; }
    // What --runtime must name for a core of it. Empty if that runtime is installed here.
    std::string runtime_to_name() const;
    // As it runs, which will do for what never changes.
    std::unique_ptr<Image> glance() const;
    // A stop comes at any moment, also when a collection has the heap in disorder. So this stops it
    // again and again until `use` returns true, and gives the sum of the pauses. `use` is also
    // called anew if the process went on before it had returned.
    using Use = std::function<bool(Image&, bool is_last)>;
    Nanos while_stopped(const Use& use) const;

private:
    void describe_on_windows(Image& image) const;
    bool use_stopped(const Use& use, bool is_last) const;

    const os::Process* target_;
    std::string runtime_folder_;
    os::MappedFile runtime_;
    bool needs_dac_ = true;
};

// A suspension of the runtime cannot be called off: every thread waits until the last has reached a
// safe point. This names, as a clause, a thread that would never get there. It is empty if there is
// none, or if the process's memory may not be read.
std::string find_unsuspendable_thread(const LiveProcess& process);

// A process that a debugger has stopped. `state_path` is a file from the debugger, with a line for
// each thread: its id, then the registers of `user_regs_struct` in their order, then the number,
// the code and the address of its signal. All are decimal and unsigned.
std::unique_ptr<Image> open_debugged(const LiveProcess& process, const std::string& state_path);

} // namespace clrscope::inspect
