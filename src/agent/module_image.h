#pragma once

#include "agent/system/self_memory.h"
#include "base/cached_memory.h"
#include "clr/metadata.h"
#include "clr/profiler_info.h"

namespace clrscope::agent {

// Returns `use(memory, metadata)` for a loaded module, or false if it has no image that can be
// read. Any thread may call it.
template <class Use> bool with_metadata_of(const clr::ModuleInfo& info, const Use& use) {
    SelfMemory live;
    CachedMemory memory(live);
    const auto layout = info.has(clr::ModuleInfo::kFlatLayout) ? clr::PeImage::Layout::File
                                                               : clr::PeImage::Layout::Mapped;
    const auto image =
        live && memory ? clr::PeImage::open(memory, info.base, layout) : std::nullopt;
    const auto region = image ? image->metadata() : std::nullopt;
    const auto metadata = region ? clr::Metadata::open(memory, *region) : std::nullopt;
    return metadata && use(memory, *metadata);
}

} // namespace clrscope::agent
