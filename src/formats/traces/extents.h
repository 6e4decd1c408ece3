#pragma once

#include "profile/profile.h"

#include <algorithm>

namespace clrscope::formats::traces {

// An address in a process.
using Key = std::pair<profile::ProcessId, uint64_t>;

// Whether an event says that code has been loaded, that it is unloaded, or only that it is there.
enum class Life : uint8_t { Begins, Ends, Lasts };

struct Extent {
    Key start;
    Address end = 0;
    Life life = Life::Lasts;
    Nanos time = 0;
};

// The methods or the files that have had addresses, each for some time. A `Row` is an Extent that
// tells with `lacks_details()` whether another row of the same code would be better.
template <class Row> class Extents {
public:
    std::vector<Row> rows;

    // After the last row, and before `at`.
    void sort() {
        std::ranges::stable_sort(rows, {}, [](const Row& row) { return row.start; });
        for (size_t at = 0; at < rows.size(); ++at) {
            const bool goes_on = at != 0 && rows[at - 1].start.first == rows[at].start.first;
            reach_.push_back(std::max(rows[at].end, goes_on ? reach_.back() : 0));
        }
    }

    // The one that is next to be unloaded there; or else the last that was loaded; or else one that
    // a rundown names.
    Row* at(const Key& address, Nanos time) {
        const auto rank = [&](const Row& row) {
            if (row.life == Life::Ends && row.time >= time) {
                return std::tuple(0, row.time, row.lacks_details());
            }
            if (row.life == Life::Begins && row.time <= time) {
                return std::tuple(1, ~row.time, row.lacks_details());
            }
            return std::tuple(row.life == Life::Lasts ? 2 : 3, ~row.start.second,
                              row.lacks_details());
        };
        Row* best = nullptr;
        auto index = static_cast<size_t>(
            std::ranges::upper_bound(rows, address, {}, [](const Row& row) { return row.start; }) -
            rows.begin());
        for (size_t tried = 0; tried < kMostCandidates && index-- > 0; ++tried) {
            Row& row = rows[index];
            if (row.start.first != address.first || reach_[index] <= address.second) {
                break;
            }
            // What was unloaded before then cannot be it.
            if (address.second < row.end && (row.life != Life::Ends || row.time >= time) &&
                (best == nullptr || rank(row) < rank(*best))) {
                best = &row;
            }
        }
        return best;
    }

private:
    // Of those that have had one address in turn.
    static constexpr size_t kMostCandidates = 4096;

    std::vector<Address> reach_; // the highest end so far in the process
};

} // namespace clrscope::formats::traces
