#include "os/files.h"
#include "profile/selection.h"
#include "store/joiner.h"
#include "store/journal.h"
#include "store/window.h"
#include "support/error.h"
#include "support/text.h"

namespace clrscope::store {
namespace {

using namespace profile;

class WindowReader {
public:
    WindowReader(const std::string& folder, const Query& query, bool salvage)
        : layout_{folder}, query_(&query), salvage_(salvage) {
        layout_.check();
    }

    Profile read() {
        // These first: what is cut off meanwhile is then met twice, under one id, and not missed.
        std::ranges::for_each(layout_.open_journals(), [&](const auto& path) { read_open(path); });
        for (const std::string& hour : os::names_in(layout_.hours().string())) {
            for (const std::string& name : os::names_in((layout_.hours() / hour).string())) {
                if (const auto segment = Segment::named(name)) {
                    open_.erase(segment->id);
                    add_stored(*segment);
                }
            }
        }
        for (const auto& [id, piece] : open_) {
            add(Segment::of(piece, id), piece);
        }
        return finish();
    }

private:
    void read_open(const std::filesystem::path& path) {
        try {
            Journal journal(path);
            journal.read();
            // One that is gone may have been read without its cuts.
            if (auto piece = journal.piece(); piece && std::filesystem::exists(path)) {
                open_.emplace(journal.next_id(), std::move(*piece));
            }
        } catch (const Error&) {
            return; // it has just been begun, or closed
        }
    }

    bool is_in_range(const Segment& segment) {
        first_ = std::min(first_, segment.from);
        last_ = std::max(last_, segment.to);
        return query_->takes(segment.middle());
    }

    void add_stored(const Segment& segment) {
        if (!is_in_range(segment) || left_out_.contains(segment.series)) {
            return;
        }
        const std::filesystem::path path = layout_.path_of(segment);
        try {
            add(segment, formats::read_recording(path.string()));
        } catch (const Error& error) {
            // Otherwise it has just made room for newer ones.
            if (std::filesystem::exists(path) && !salvage_) {
                fail("{} Or delete it, or leave it out with --salvage.", error.what());
            }
            damaged_ += std::filesystem::exists(path) ? 1 : 0;
        }
    }

    void add(const Segment& segment, const Profile& piece) {
        const Labels& labels = piece.processes.begin()->labels;
        if (!is_in_range(segment)) {
            return;
        }
        if (!query_->takes(labels)) {
            left_out_.insert(segment.series);
            for (const auto& [name, value] : labels) {
                if (query_->labels.contains(name)) {
                    other_values_.insert(fmt::format("{}={}", name, value));
                }
            }
            return;
        }
        // A power failure can leave a file short.
        damaged_ += piece.complete ? 0 : 1;
        joiner_.add(piece);
        taken_.insert(segment.series);
        recorded_ += segment.to - segment.from;
        from_ = std::min(from_, segment.from);
        to_ = std::max(to_, segment.to);
    }

    Profile finish() {
        if (last_ == 0) {
            fail("{} holds no recording yet. `clrscope watch` tells which processes it follows.",
                 layout_.root.string());
        }
        if (taken_.empty()) {
            fail("{} has nothing{}. It runs from {} to {}{}.", layout_.root.string(),
                 query_->text(), format_moment(first_), format_moment(last_),
                 other_values_.empty() ? "" : ", and has " + some_of(other_values_));
        }
        joiner_.clip();
        Profile whole = joiner_.finish();
        whole.import.scope = fmt::format(
            "From {} to {}, {} watched for {} in all.", format_moment(from_), format_moment(to_),
            counted(taken_.size(), "process", "es"), format_time(recorded_));
        if (damaged_ != 0) {
            whole.import.remarks.push_back(
                {"incomplete",
                 fmt::format("Damage has cost all or part of {}.", counted(damaged_, "segment"))});
        }
        return whole;
    }

    Layout layout_;
    const Query* query_;
    bool salvage_;
    std::map<uint64_t, Profile> open_; // by id
    Joiner joiner_;
    std::set<uint64_t> taken_; // series
    std::set<uint64_t> left_out_;
    std::set<std::string> other_values_;
    size_t damaged_ = 0;
    Nanos recorded_ = 0;
    Nanos from_ = UINT64_MAX; // of what is taken
    Nanos to_ = 0;
    Nanos first_ = UINT64_MAX; // of all
    Nanos last_ = 0;
};

} // namespace

Profile read_window(const std::string& folder, const Query& query, bool salvage) {
    return WindowReader(folder, query, salvage).read();
}

} // namespace clrscope::store
