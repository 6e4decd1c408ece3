#include "heap/variable.h"

#include "clr/bcl/shown_types.h"
#include "heap/summaries.h"
#include "support/text.h"
#include "symbols/csharp_names.h"

#include <fmt/format.h>

#include <numeric>
#include <ranges>
#include <set>

namespace clrscope::heap {
namespace {

using Form = Variable::Form;

// However deep and wide it is asked for, objects are no longer opened after this many values.
constexpr size_t kMostValues = 1'000'000;

class Describer {
public:
    explicit Describer(size_t most_items) : most_items_(most_items) {}

    Variable describe(std::string name, const Place& place, uint32_t depth,
                      bool is_subject = false) {
        const auto [text, is_full] = summary_of(place);
        Variable variable{std::move(name),
                          place.type_name(),
                          form_of(place),
                          place.value(),
                          text,
                          place.address(),
                          is_full};
        ++values_;
        if (variable.form == Form::Struct) {
            add_fields(place, is_subject && depth > 0 ? depth - 1 : depth, variable);
            add_items(place, depth, variable);
        } else if (variable.form == Form::Object && depth > 0 && values_ < kMostValues &&
                   opened_.insert(place.address()).second) {
            add_items(place.content(), depth, variable);
            // What the class library keeps inside them is shown only if it is asked for.
            if (is_subject || text.empty() || !symbols::has_framework_name(variable.type)) {
                add_fields(place, depth - 1, variable);
            }
        }
        return variable;
    }

private:
    static Form form_of(const Place& place) {
        if (place.state() == Place::State::Inner) {
            return place.as_scalar() == nullptr                     ? Form::Struct
                   : std::holds_alternative<Unknown>(place.value()) ? Form::Unknown
                                                                    : Form::Scalar;
        }
        return place ? Form::Object : place.is_null() ? Form::Null : Form::Unknown;
    }

    void add_fields(const Place& place, uint32_t depth, Variable& variable) {
        for (const auto& [name, field] : place.fields()) {
            variable.fields.push_back(describe(std::string(name), field, depth));
        }
    }

    void add_items(const Place& place, uint32_t depth, Variable& variable) {
        const Entries entries(place, depth > 0 ? most_items_ : 0);
        variable.is_collection = entries.is_collection;
        if (!entries.is_collection) {
            return;
        }
        variable.count = entries.count;
        variable.has_more = depth > 0 && entries.has_more;
        for (const auto& [key, value] : entries.first) {
            const bool has_key = key.state() != Place::State::Missing;
            variable.items.push_back(describe(has_key ? fmt::format("[{}]", brief_text(key))
                                              : entries.count
                                                  ? place.name_of_item(variable.items.size())
                                                  : "[]",
                                              value, depth - 1));
            if (has_key) {
                variable.items.back().key = {describe("", key, 0)};
            }
        }
    }

    size_t most_items_;
    size_t values_ = 0;
    std::set<Address> opened_;
};

// A key is written as it is shown. Text needs no quotes.
Place entry_of(const Place& place, std::string_view written) {
    constexpr size_t kMostKeys = 1'000'000;
    const auto index = parse_number(written);
    if (index && place.is_array()) {
        return place.item(*index);
    }
    const Entries sample(place, 1);
    if (sample.first.empty()) {
        return {};
    }
    if (sample.first[0].key.state() == Place::State::Missing) {
        const Entries all(place, std::min<size_t>(index.value_or(0), kMostKeys) + 1);
        return index && *index < all.first.size() ? all.first[*index].value : Place();
    }
    const std::string_view text = trimmed(written, "\"'");
    for (const auto& [key, value] : Entries(place, kMostKeys).first) {
        if (key.is_string() ? key.text(text.size() + 1) == text : brief_text(key) == written) {
            return value;
        }
    }
    return {};
}

// A name as C# code would write it stands for a private field too: `Name` for `_name`.
Place field_of(const Place& place, std::string_view name) {
    Place found = place[name];
    if (found.state() != Place::State::Missing || name.starts_with('[')) {
        return found;
    }
    const auto plain = [](std::string_view each) {
        return to_lower(trimmed(each.substr(each.find('_') == 1 ? 2 : 0), "_"));
    };
    for (const auto& [own, field] : place.fields()) {
        found = plain(own) == to_lower(name) ? field : found;
    }
    return found;
}

// A Nullable stands for its value.
Place unwrapped(const Place& place) {
    namespace shown = clr::bcl::shown;
    const StructField* own = place.as_struct();
    if (own == nullptr || without_type_arguments(own->type) != shown::kNullable) {
        return place;
    }
    const auto has_value = place[shown::kHasValue].number();
    return has_value == 1 ? place[shown::kNullableValue]
                          : Place::object(place.source(),
                                          has_value ? std::optional<Address>(0) : std::nullopt);
}

size_t step_size(std::string_view path) {
    if (!path.starts_with('[')) {
        return std::min(path.find_first_of(".["), path.size());
    }
    const size_t end = path.starts_with("[\"") ? path.find("\"]", 2) + 2 : path.find(']') + 1;
    return end < 2 ? path.size() : end;
}

size_t edit_distance(std::string_view one, std::string_view other) {
    std::vector<size_t> row(other.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : one) {
        size_t diagonal = row[0]++;
        for (size_t at = 1; at < row.size(); ++at) {
            const size_t changed = diagonal + (letter == other[at - 1] ? 0 : 1);
            diagonal = std::exchange(row[at], std::min({changed, row[at] + 1, row[at - 1] + 1}));
        }
    }
    return row.back();
}

std::optional<uint64_t> count_of(const Place& place) {
    if (place.is_string()) {
        return place.length();
    }
    const Entries entries(place, 0);
    return entries.is_collection ? entries.count : std::nullopt;
}

} // namespace

Variable describe(std::string name, const Place& place, Extent extent) {
    const bool is_subject = name.empty();
    return Describer(extent.most_items).describe(std::move(name), place, extent.depth, is_subject);
}

std::string brief_text(const Place& place) {
    return brief_summary_of(place, 0).text;
}

PathEnd follow_path(Place start, std::string_view path) {
    PathEnd end{start};
    while (end.followed < path.size()) {
        const size_t at = end.followed + (path[end.followed] == '.' ? 1 : 0);
        const std::string_view step = path.substr(at, step_size(path.substr(at)));
        const bool is_last = at + step.size() == path.size();
        Place next = field_of(end.place, step);
        if (next.state() == Place::State::Missing) {
            end.place = unwrapped(end.place.content());
            next = step.starts_with('[') && step.ends_with(']')
                       ? entry_of(end.place, step.substr(1, step.size() - 2))
                       : field_of(end.place, step);
        }
        if (is_last && (step == "Count" || step == "Length") && !end.place.has(step)) {
            end.count = count_of(end.place);
        }
        if (next.state() == Place::State::Missing && !end.count) {
            end.failed = step.empty() ? "." : step;
            return end;
        }
        end.place = next;
        end.followed = at + step.size();
    }
    end.place = unwrapped(end.place);
    return end;
}

std::string nearest_fields(std::vector<std::string> names, std::string_view wanted) {
    constexpr size_t kNamesShown = 5;
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    std::vector<std::pair<size_t, std::string>> ranked;
    ranked.reserve(names.size());
    for (std::string& name : names) {
        ranked.emplace_back(edit_distance(to_lower(name), to_lower(wanted)), std::move(name));
    }
    std::ranges::sort(ranked);
    return ranked.empty()
               ? "It has no fields."
               : fmt::format(
                     "The nearest names are {}.",
                     fmt::join(ranked | std::views::take(kNamesShown) | std::views::values, ", "));
}

} // namespace clrscope::heap
