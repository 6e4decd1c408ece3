#pragma once

#include "profile/profile.h"

#include <functional>

namespace clrscope::profile {

// The line that is to blame for a stack, and what it ends in.
struct Site {
    // The innermost frame of the user's code; or else of a package, of any managed code, or of any
    // code.
    FunctionId function{};
    FileId file = FileId::None;
    uint32_t line = 0;
    // The type, the kind of collection, the native function that called the allocator, or else
    // `function` again.
    FunctionId leaf{};

    Site line_alone() const { return {function, file, line, function}; }

    auto operator<=>(const Site&) const = default;
};

class Sites {
public:
    // Knows no stack if the profile has nothing but samples of time.
    explicit Sites(const Profile& profile);

    bool knows(StackId stack) const { return sites_.has(stack); }
    const Site& of(StackId stack) const { return sites_[stack]; }

private:
    Table<StackId, Site> sites_;
};

// From the root.
std::vector<Frame> frames_of(const Profile& profile, StackId stack);

// Without its folder, which may be one of Windows.
std::string file_name_of(const Profile& profile, FileId file);
// "Shop.Cart.Add (Cart.cs:12)"
std::string place_of(const Profile& profile, const Site& site);
// Without the prefix of a type. Empty if it says no more than the place.
std::string leaf_of(const Profile& profile, const Site& site);

// The entries of a map, heaviest first.
template <class Map, class WeightOf> auto ranked(const Map& map, const WeightOf& weight_of) {
    std::vector<std::pair<typename Map::key_type, typename Map::mapped_type>> rows(map.begin(),
                                                                                   map.end());
    std::ranges::stable_sort(rows, std::greater{},
                             [&](const auto& row) { return std::invoke(weight_of, row.second); });
    return rows;
}

} // namespace clrscope::profile
