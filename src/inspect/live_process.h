#pragma once

#include "inspect/image.h"
#include "os/process.h"
#include "os/signals.h"

#include <functional>

namespace clrscope::inspect {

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
    // As it runs, which will do for what never changes.
    std::unique_ptr<Image> glance() const;
    // A stop comes at any moment, also when a collection has the heap in disorder. So this stops it
    // again and again until `use` returns true, and gives the sum of the pauses. `use` is also
    // called anew if the process went on before it had returned.
    using Use = std::function<bool(Image&, bool is_last)>;
    Nanos while_stopped(const Use& use) const;

private:
    bool use_stopped(const Use& use, bool is_last) const;

    const os::Process* target_;
    std::string runtime_folder_;
    os::MappedFile runtime_;
};

} // namespace clrscope::inspect
