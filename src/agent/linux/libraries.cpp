#include "agent/libraries.h"

#include "agent/linux/loaded_libraries.h"
#include "base/elf_note.h"
#include "wire/protocol.h"

#include <climits>
#include <unistd.h>

namespace clrscope::agent {

namespace {

bool belongs_to_runtime(std::string_view path) {
    const std::string_view name = base_name(path);
    return name == "libcoreclr.so" || name.starts_with("libclr") ||
           name.starts_with("libSystem.") || name == "libhostfxr.so" || name == "libhostpolicy.so";
}

void read_build_id(Memory& memory, Address notes, size_t size, Library& library) {
    std::array<uint8_t, 512> bytes{};
    const size_t got =
        memory.read_some(notes, std::span(bytes).first(std::min(size, bytes.size())));
    const Bytes id = find_build_id(Bytes(bytes).first(got));
    if (!id.empty() && id.size() <= library.build_id.size()) {
        std::ranges::copy(id, library.build_id.begin());
        library.build_id_size = static_cast<uint8_t>(id.size());
    }
}

Library library_of(const dl_phdr_info& info, Memory& memory) {
    Library library;
    // The kernel leaves a gap before the loader's data, and on arm64 puts the vDSO there.
    const clr::CodeRange extent = extent_of(info, PF_X);
    library.start = extent.start;
    library.end = extent.start + extent.size;
    library.bias = info.dlpi_addr;
    library.path.append(info.dlpi_name != nullptr ? info.dlpi_name : "");
    for (const auto& segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
        const Address start = library.bias + segment.p_vaddr;
        if (segment.p_type == PT_GNU_EH_FRAME) {
            library.unwind_table.address = start;
        } else if (segment.p_type == PT_NOTE) {
            read_build_id(memory, start, segment.p_memsz, library);
        }
    }
    return library;
}

} // namespace

void Libraries::begin_batch() {
    bool is_past_loader = false;
    for_each_library([&](const dl_phdr_info& info) {
        if (!changed_ && !begin_list(info.dlpi_adds, info.dlpi_subs)) {
            return false;
        }
        Library library = library_of(info, *memory_);
        // The list starts with the program and what it links to, up to the loader itself.
        library.can_unload = is_past_loader && !belongs_to_runtime(library.path.view());
        is_past_loader = is_past_loader || base_name(library.path.view()).starts_with("ld-");
        add(library);
        return true;
    });
}

void Libraries::describe(Library& library, ByteWriter& out) {
    if (std::exchange(library.described, true)) {
        return;
    }
    std::array<char, PATH_MAX> resolved{};
    std::string_view path = library.path.view();
    if (!path.starts_with('/') &&
        realpath(path.empty() ? "/proc/self/exe" : library.path.c_str(), resolved.data())) {
        path = resolved.data();
    }
    wire::Message(out, wire::Type::Library)
        .numbers(library.start, library.end - library.start, library.bias)
        .text(path)
        .blob(Bytes(library.build_id).first(library.build_id_size));
}

} // namespace clrscope::agent
