#pragma once

#include "jobs/watch.h"
#include "store/journal.h"
#include "store/spool.h"
#include "store/window.h"

#include <list>

namespace clrscope::jobs {

// Where the segments of all processes go: the window, and a spool for each server.
class Archive {
public:
    explicit Archive(const WatchRequest& request);

    const store::Layout& layout() const { return window_.layout(); }
    store::Journal::Take take();
    // Cuts up and removes a journal that nobody writes to any more. False if that has to wait.
    bool close(const std::filesystem::path& journal);
    void trim() { window_.trim(); }
    void drain(Nanos deadline);

private:
    // Wrong addresses are refused before the folder is made.
    Archive(const WatchRequest& request, std::map<std::string, std::unique_ptr<store::Sink>> sinks);

    store::Window window_;
    std::list<store::Spool> spools_;
};

} // namespace clrscope::jobs
