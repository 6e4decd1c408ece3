#pragma once

#include "formats/recording_reader.h"
#include "profile/collections.h"
#include "store/segment.h"

#include <functional>

namespace clrscope::store {

// A recording of one process that grows, and is cut into segments by the place in its file. A file
// beside it lists the cuts, each before it is made, so that after a crash every row still gets into
// exactly one segment.
class Journal {
public:
    using Take = std::function<void(const Segment&, const profile::Profile&)>;

    // It is then just after its last finished cut. Fails if it has no whole header.
    explicit Journal(const std::filesystem::path& path);

    // Its tables, and the rows with a time since the last cut.
    const profile::Profile& read();
    // Those rows as they would be cut off now. Nothing if the process has not told of any time.
    std::optional<profile::Profile> piece();
    // The id of that segment.
    uint64_t next_id() const;
    void cut(const Take& take);
    // Makes its last cuts, and removes its files.
    void close(const Take& take);
    uint64_t size() const { return follower_.position(); }

    static constexpr std::string_view kEnding = ".clrscope";
    // Closes one whose writer is gone, however it went.
    static void close_left(const std::filesystem::path& path, const Take& take);

private:
    static void remove(const std::filesystem::path& path);
    void forget();
    void note_down(uint64_t word) const;

    std::filesystem::path path_;
    formats::RecordingFollower follower_;
    profile::Profile profile_;
    std::optional<profile::Process> at_cut_;
    profile::RegionMap regions_; // likewise
    bool is_damaged_ = false;
    uint64_t start_ = 0;             // of the next segment
    uint64_t promised_ = UINT64_MAX; // its end, if that has been noted down
};

} // namespace clrscope::store
