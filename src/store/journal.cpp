#include "store/journal.h"

#include "os/files.h"
#include "store/joiner.h"
#include "support/error.h"
#include "support/text.h"

#include <ranges>

namespace clrscope::store {
namespace {

using namespace profile;

// In the list of cuts, 64-bit words, it follows the place of one that has been made.
constexpr uint64_t kDone = 0;
constexpr uint64_t kSmallestWithChunk = 48;

std::string cuts_of(const std::filesystem::path& path) {
    return path.string() + ".cuts";
}

} // namespace

Journal::Journal(const std::filesystem::path& path) : path_(path), follower_(path.string()) {
    const std::string cuts = os::read_file(cuts_of(path)).value_or("");
    for (ByteReader in(bytes_of(cuts)); in.remaining() >= sizeof(uint64_t);) {
        if (const auto word = in.fixed<uint64_t>(); word != kDone) {
            promised_ = word;
        } else {
            read();
            forget();
        }
    }
}

const Profile& Journal::read() {
    try {
        if (!is_damaged_) {
            follower_.read_into(profile_, promised_);
        }
    } catch (const Error&) {
        is_damaged_ = true;
        note("{} is damaged after byte {}, and the rest of it is lost", path_.string(), size());
    }
    return profile_;
}

uint64_t Journal::next_id() const {
    return hash_of(path_.filename().string(), start_);
}

std::optional<Profile> Journal::piece() {
    if (profile_.processes.size() != 1 || size() == start_) {
        return std::nullopt;
    }
    Process& process = *profile_.processes.begin();
    const Process whole = process;
    if (at_cut_) {
        process.start = std::max(process.start, at_cut_->totals.end);
        process.cpu_before_start += at_cut_->totals.kernel_cpu;
        for_each_counter(process, *at_cut_,
                         [](uint64_t& count, uint64_t old) { count = elapsed(old, count); });
    }
    // That of clrscope is not this process's share.
    profile_.recorder_cpu = 0;
    Joiner joiner;
    joiner.add(profile_);
    process = whole;
    Profile own = joiner.finish();
    if (!own.collections.empty()) {
        const auto before = regions_.regions() | std::views::values;
        std::vector<Region>& first = own.collections.front().changed_regions;
        first.insert(first.begin(), before.begin(), before.end());
    }
    return own;
}

void Journal::forget() {
    start_ = size();
    promised_ = UINT64_MAX;
    profile_.samples.clear();
    std::ranges::for_each(profile_.collections,
                          [&](const Collection& each) { regions_.advance(each); });
    for_each_timeline(profile_, [](auto& rows) { rows.clear(); });
    for (Request& request : profile_.requests) {
        request = {request.process, request.endpoint, request.trace_high, request.trace_low};
    }
    if (profile_.processes.size() != 0) {
        at_cut_ = *profile_.processes.begin();
    }
}

void Journal::note_down(uint64_t word) const {
    const Fd file = os::open_for_appending(cuts_of(path_));
    if (!file || !os::write_all(file.get(), bytes_of_items(std::span(&word, 1)))) {
        fail("cannot write {}: {}. Make room, or lower --size.", cuts_of(path_), errno_text());
    }
}

void Journal::cut(const Take& take) {
    read();
    if (const auto own = piece()) {
        note_down(promised_ = size());
        take(Segment::of(*own, next_id()), *own);
        note_down(kDone);
    }
    forget();
}

void Journal::close(const Take& take) {
    if (promised_ != UINT64_MAX) {
        cut(take);
    }
    cut(take);
    remove(path_);
}

void Journal::close_left(const std::filesystem::path& path, const Take& take) {
    std::optional<Journal> journal;
    try {
        journal.emplace(path);
    } catch (const Error&) {
        // One without a chunk had only just been begun.
        if (std::error_code error;
            std::filesystem::file_size(path, error) >= kSmallestWithChunk && !error) {
            throw;
        }
        return remove(path);
    }
    journal->close(take);
}

// Without its list it would be cut again from its start.
void Journal::remove(const std::filesystem::path& path) {
    os::remove_file(path.string());
    os::remove_file(cuts_of(path));
}

} // namespace clrscope::store
