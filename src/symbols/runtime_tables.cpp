#include "symbols/runtime_tables.h"

#include "clr/purposes.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace clrscope::symbols {
namespace {

constexpr Address kWord = 8;

// The first word of the data at which `fits` holds, or zero.
template <class Fits> Address find_in_data(const NativeImage& image, const Fits& fits) {
    for (auto [at, end] = image.data(); at < end; at += kWord) {
        if (fits(at)) {
            return at;
        }
    }
    return 0;
}

std::vector<std::string_view> helper_names(const NativeImage& jit) {
    const std::string first = fmt::format("{}{}{}", clr::kHelperPrefix, clr::kFirstHelper, '\0');
    std::vector<std::string_view> names;
    for (Address at = find_in_data(
             jit, [&](Address word) { return jit.has_bytes_at(jit.word_at(word), first); });
         at != 0 && jit.has_bytes_at(jit.word_at(at), clr::kHelperPrefix); at += kWord) {
        names.push_back(jit.text_at(jit.word_at(at) + clr::kHelperPrefix.size()));
    }
    return names;
}

// A class has its name, its namespace and the address of its methods. Those differ in layout
// between releases, but each has its function just before its name.
void add_fcalls(const NativeImage& runtime, std::vector<NamedFunction>& out) {
    constexpr Address kLargestRow = 4 * kWord;
    const auto [first, end] = runtime.data();
    std::map<Address, std::string_view> classes;
    for (Address at = first; at < end; at += kWord) {
        const Address methods = runtime.word_at(at + 2 * kWord);
        if (first <= methods && methods < end &&
            runtime.has_bytes_at(runtime.word_at(at + kWord), clr::kFCallNamespace)) {
            classes[methods] = runtime.text_at(runtime.word_at(at));
        }
    }
    for (auto each = classes.begin(); each != classes.end(); ++each) {
        const Address next = std::next(each) != classes.end() ? std::next(each)->first : end;
        for (Address at = each->first, last = at; at < next && at - last <= kLargestRow;
             at += kWord) {
            const std::string_view name = runtime.text_at(runtime.word_at(at + kWord));
            const Address function = runtime.word_at(at);
            // A method can get its function only as the runtime starts.
            last = !name.empty() ? at : last;
            if (!name.empty() && !each->second.empty() && runtime.starts_function(function)) {
                out.push_back({function, fmt::format("{}.{}", each->second, name)});
            }
        }
    }
}

} // namespace

std::vector<NamedFunction> find_jit_helpers(const NativeImage& runtime, const NativeImage& jit) {
    const std::vector<std::string_view> names = helper_names(jit);
    const auto offset_of = [&](std::string_view name) {
        return kWord * static_cast<size_t>(std::ranges::find(names, name) - names.begin());
    };
    const auto is_code = [&](uint64_t word) { return runtime.starts_function(word); };
    const Address table = names.empty() ? 0 : find_in_data(runtime, [&](Address at) {
        const auto word = [&](std::string_view name) {
            return runtime.word_at(at + offset_of(name));
        };
        const auto is_valid = [&](std::string_view name) {
            return word(name) < names.size() || runtime.function_at(word(name)) != nullptr;
        };
        return runtime.word_at(at) == 0 && std::ranges::none_of(clr::kHelpersWithoutCode, word) &&
               std::ranges::all_of(clr::kHelpersWithCode, is_code, word) &&
               std::ranges::all_of(names, is_valid);
    });
    if (table == 0) {
        return {};
    }
    const auto entry = [&](std::string_view name) {
        return runtime.word_at(table + offset_of(name));
    };
    const auto replaceable = [&](Address second, std::string_view name) {
        return runtime.word_at(second + kWord * (entry(name) - 1));
    };
    std::array<std::pair<Address, uint64_t>, clr::kHelperDefaults.size()> defaults{};
    std::ranges::transform(clr::kHelperDefaults, defaults.begin(), [&](const auto& pair) {
        return std::pair(kWord * (entry(pair[0]) - 1), entry(pair[1]));
    });
    const Address second = find_in_data(runtime, [&](Address at) {
        return std::ranges::all_of(defaults, [&](const auto& each) {
            return runtime.word_at(at + each.first) == each.second;
        });
    });
    std::vector<NamedFunction> helpers;
    for (const std::string_view name : names) {
        const bool is_numbered = second != 0 && entry(name) - 1 < names.size();
        if (const Address start = is_numbered ? replaceable(second, name) : entry(name);
            is_code(start)) {
            helpers.push_back({start, std::string(name)});
        }
    }
    return helpers;
}

// A QCall has its name before its function.
std::vector<NamedFunction> find_managed_entry_points(const NativeImage& runtime) {
    std::vector<NamedFunction> found;
    add_fcalls(runtime, found);
    const auto is_row = [&](Address at) {
        return runtime.starts_function(runtime.word_at(at + kWord)) &&
               !runtime.text_at(runtime.word_at(at)).empty();
    };
    for (auto [at, end] = runtime.data(); at < end; at += kWord) {
        if (is_row(at) && (is_row(at + 2 * kWord) || is_row(at - 2 * kWord))) {
            found.push_back(
                {runtime.word_at(at + kWord), std::string(runtime.text_at(runtime.word_at(at)))});
        }
    }
    return found;
}

} // namespace clrscope::symbols
