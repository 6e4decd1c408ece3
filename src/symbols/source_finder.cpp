#include "symbols/source_finder.h"

#include "support/error.h"
#include "support/http.h"
#include "symbols/source_link.h"

#include <fmt/format.h>

namespace clrscope::symbols {
namespace {

SourceText download_source(const SourceFile& file, const std::string& address) {
    std::string contents;
    const auto take = [&](std::string_view part) {
        return contents.append(part).size() <= kLargestSource;
    };
    std::string reason = "it is not the version that was built";
    try {
        const HttpResponse response = send_http({.url = address, .take = take});
        if (!response.is_success()) {
            fail("HTTP status {}", response.status);
        }
        if (auto text = as_source_text(file, contents)) {
            return std::move(*text);
        }
    } catch (const Error& error) {
        reason = error.what();
    }
    return {{},
            fmt::format("{} is of no use ({}): give the file's folder with --source DIR", address,
                        reason)};
}

} // namespace

const SourceText& SourceFinder::find(const SourceFile& file, const Module& module) {
    const std::lock_guard lock(mutex_);
    const auto known = texts_.find(file);
    return known != texts_.end() ? known->second : texts_[file] = search(file, module);
}

SourceText SourceFinder::search(const SourceFile& file, const Module& module) {
    SourceText local = find_source_text(file, choice_.folders);
    PortablePdb* pdb = local.lines.empty() ? store_.pdb(module, os::FileRoot()) : nullptr;
    if (pdb == nullptr) {
        return local;
    }
    const auto embedded = pdb->embedded_source(file);
    if (auto text = embedded ? as_source_text(file, *embedded) : std::nullopt) {
        return std::move(*text);
    }
    const std::string address = source_link_address(pdb->source_link(), file.path);
    if (!address.empty() && choice_.may_download) {
        return download_source(file, address);
    }
    local.problem +=
        address.empty() ? "" : fmt::format(", or add --source-link to download {}", address);
    return local;
}

} // namespace clrscope::symbols
