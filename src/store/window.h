#pragma once

#include "base/fd.h"
#include "profile/profile.h"
#include "store/query.h"
#include "store/segment.h"

#include <deque>
#include <functional>
#include <mutex>

namespace clrscope::store {

// The folder of one `watch`, which docs/watch.md describes. It is a released format.
struct Layout {
    static constexpr std::string_view kMark = "clrscope window 1\n";

    std::filesystem::path root;

    std::filesystem::path mark() const { return root / "format"; }
    std::filesystem::path journals() const { return root / "open"; }
    std::filesystem::path hours() const { return root / "window"; }
    std::filesystem::path spool(std::string_view sink) const { return root / "spool" / sink; }
    std::filesystem::path kept() const { return root / "kept"; }
    // In UTC, so that they sort by time.
    static std::string hour_of(Nanos unix_time);
    std::filesystem::path path_of(const Segment& segment) const {
        return hours() / hour_of(segment.middle()) / segment.file_name();
    }
    std::vector<std::filesystem::path> open_journals() const;

    bool is_window() const;
    // Fails if it is none, or one of a later release.
    void check() const;
};

// Keeps the newest segments that fit. Any thread may use it.
class Window {
public:
    // Fails if another `watch` has the folder, or if that holds something else.
    Window(const std::string& folder, uint64_t limit);

    const Layout& layout() const { return layout_; }
    // Calls `share(path)` while the file is surely there.
    void add(const Segment& segment, const profile::Profile& piece,
             const std::function<void(const std::filesystem::path&)>& share);
    // Makes room for the journals, which grow.
    void trim();

private:
    Layout layout_;
    uint64_t limit_;
    Fd lock_;
    std::mutex mutex_;
    uint64_t size_ = 0;
    std::deque<std::filesystem::path> oldest_; // what is left of one hour
};

// What a `watch` has kept in a folder, with what it has not cut off yet. Fails if nothing matches.
profile::Profile read_window(const std::string& folder, const Query& query, bool salvage);

} // namespace clrscope::store
