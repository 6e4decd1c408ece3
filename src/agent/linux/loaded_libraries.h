#pragma once

#include "base/clock.h"
#include "base/page_size.h"
#include "clr/profiler_info.h"

#include <link.h>

namespace clrscope::agent {

// Until `visit(library)` returns false. The loader holds a lock meanwhile.
template <class Visit> void for_each_library(Visit visit) {
    dl_iterate_phdr([](dl_phdr_info* info, size_t,
                       void* use) { return (*static_cast<Visit*>(use))(*info) ? 0 : 1; },
                    &visit);
}

// From its first loaded byte to the last that has these flags.
inline clr::CodeRange extent_of(const dl_phdr_info& library, uint32_t flags = 0) {
    Address start = UINT64_MAX;
    Address end = 0;
    for (const auto& segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
        if (segment.p_type == PT_LOAD) {
            start = std::min(start, library.dlpi_addr + segment.p_vaddr);
            end = (segment.p_flags & flags) == flags
                      ? std::max(end, library.dlpi_addr + segment.p_vaddr + segment.p_memsz)
                      : end;
        }
    }
    return {start, end > start ? end - start : 0};
}

// What the loader made read-only after it relocated it: imports, and tables of virtual methods.
inline clr::CodeRange relocated_constants_of(const dl_phdr_info& library) {
    for (const auto& segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
        if (const Address start = library.dlpi_addr + segment.p_vaddr;
            segment.p_type == PT_GNU_RELRO) {
            return {start, elapsed(start, (start + segment.p_memsz) / page_size() * page_size())};
        }
    }
    return {};
}

} // namespace clrscope::agent
