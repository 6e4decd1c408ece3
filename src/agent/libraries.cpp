#include "agent/libraries.h"

#include "agent/loaded_libraries.h"
#include "base/elf_note.h"
#include "wire/protocol.h"

#include <unistd.h>

#include <climits>

namespace clrscope::agent {
namespace {

bool belongs_to_runtime(std::string_view path) {
    const std::string_view name = base_name(path);
    return name == "libcoreclr.so" || name.starts_with("libclr") ||
           name.starts_with("libSystem.") || name == "libhostfxr.so" || name == "libhostpolicy.so";
}

Library* holder_of(Vec<Library>& libraries, Address address) {
    Library* found = std::ranges::find_if(libraries, [&](const Library& library) {
        return library.start <= address && address < library.end;
    });
    return found == libraries.end() ? nullptr : found;
}

bool same(const Library& one, const Library& other) {
    return one.start == other.start && one.build_id == other.build_id &&
           one.path.view() == other.path.view();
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

} // namespace

void Libraries::begin_batch() {
    for_each_library([this](const dl_phdr_info& info) { return visit(info); });
}

bool Libraries::visit(const dl_phdr_info& info) {
    if (!changed_) {
        any_unloaded_ = std::exchange(unloads_, info.dlpi_subs) != info.dlpi_subs && loads_ != 0;
        if (std::exchange(loads_, info.dlpi_adds) == info.dlpi_adds && !any_unloaded_) {
            return false;
        }
        changed_ = true;
        past_loader_ = false;
        before_.swap(now_);
        now_.clear();
    }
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
            library.frame_header = start;
        } else if (segment.p_type == PT_NOTE) {
            read_build_id(*memory_, start, segment.p_memsz, library);
        }
    }
    // The list starts with the program and what it links to, up to the loader itself.
    library.can_unload = past_loader_ && !belongs_to_runtime(library.path.view());
    past_loader_ = past_loader_ || base_name(library.path.view()).starts_with("ld-");
    if (const Library* known = holder_of(before_, library.start); known && same(*known, library)) {
        library.described = known->described && !library.can_unload;
    }
    now_.push(library);
    return true;
}

void Libraries::end_batch() {
    if (!std::exchange(changed_, false)) {
        return;
    }
    before_.clear();
    // An ambiguous address may have displaced a library on the client's side.
    for (Library& library : now_) {
        library.described = library.described && !library.can_unload;
    }
}

Libraries::Found Libraries::find(Address address) {
    Library* now = holder_of(now_, address);
    Library* before = holder_of(before_, address);
    if (now == nullptr) {
        return {before, before != nullptr, false};
    }
    return {now, false, before != nullptr && !same(*before, *now)};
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
