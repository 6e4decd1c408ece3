#pragma once

#include "capture/target.h"
#include "inspect/image.h"

#include <csignal>
#include <functional>

namespace clrscope::inspect {

// Ctrl-Z would leave the process stopped, or its copy growing. It takes effect afterwards.
class NoJobStop {
public:
    NoJobStop() {
        sigset_t set;
        sigemptyset(&set);
        for (const int number : {SIGTSTP, SIGTTOU}) {
            sigaddset(&set, number);
        }
        pthread_sigmask(SIG_BLOCK, &set, &before_);
    }
    NoJobStop(const NoJobStop&) = delete;
    NoJobStop& operator=(const NoJobStop&) = delete;
    ~NoJobStop() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

private:
    sigset_t before_{};
};

// A process whose runtime can be read from outside.
class LiveProcess {
public:
    // `runtime_folder` may be empty.
    LiveProcess(const capture::Target& target, std::string runtime_folder);

    const capture::Target& target() const { return *target_; }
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

    const capture::Target* target_;
    std::string runtime_folder_;
    capture::Target::Mapping runtime_;
};

struct LiveMapping : formats::MappedFile {
    std::string access; // as in "rw-p"
    bool is_file = false;
};

// One line of /proc/PID/maps.
std::optional<LiveMapping> parse_mapping(const std::string& line);

} // namespace clrscope::inspect
