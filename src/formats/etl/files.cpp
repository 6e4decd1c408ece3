#include "formats/etl/files.h"

#include "base/short_text.h"
#include "formats/traces/processes.h"
#include "profile/late_symbols.h"
#include "support/text.h"
#include "symbols/symbol_store.h"

#include <set>

namespace clrscope::formats::etl {

std::vector<std::string> companions_of(const std::string& path) {
    constexpr std::string_view kEnding = ".etl";
    const std::string name = to_lower(base_name(path));
    const std::string folder = path.substr(0, path.size() - name.size());
    std::vector<std::string> paths;
    for (const std::string& other : name.ends_with(kEnding)
                                        ? os::names_in(folder.empty() ? "." : folder)
                                        : std::vector<std::string>()) {
        const std::string lower = to_lower(other);
        const std::string stem = name.substr(0, name.size() - kEnding.size());
        if (lower.ends_with(kEnding) &&
            std::ranges::any_of(std::array{".kernel", ".clr", ".user"},
                                [&](const char* part) { return lower.starts_with(stem + part); })) {
            paths.push_back(folder + other);
        }
    }
    return paths;
}

std::vector<size_t> traces_in(const Archive& archive) {
    std::vector<size_t> entries;
    for (size_t entry = 0; entry < archive.names().size(); ++entry) {
        if (to_lower(archive.names()[entry]).ends_with(".etl")) {
            entries.push_back(entry);
        }
    }
    return entries;
}

void add_symbols_from(Archive& archive, profile::Profile& profile) {
    std::set<std::string> wanted;
    for (const profile::Module& module : profile.modules) {
        wanted.insert(to_lower(base_name(module.pdb_path)));
    }
    symbols::SymbolStore store({});
    bool has_any = false;
    for (size_t entry = 0; entry < archive.names().size(); ++entry) {
        const std::string name = to_lower(base_name(with_slashes(archive.names()[entry])));
        if (wanted.contains(name)) {
            store.offer(name, [&archive, entry] { return archive.extract(entry); });
            has_any = true;
        }
    }
    if (has_any) {
        profile::add_symbols(profile, store);
    }
}

} // namespace clrscope::formats::etl
