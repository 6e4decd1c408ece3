#include "clr/pe_image.h"

#include "base/bytes.h"

namespace clrscope::clr {
namespace {

constexpr uint16_t kDosMagic = 0x5A4D;
constexpr uint32_t kPeMagic = 0x4550;
constexpr uint16_t kPe32Magic = 0x10B;
constexpr uint32_t kDebugDirectory = 6;
constexpr uint32_t kCliDirectory = 14;
constexpr uint32_t kCodeViewEntry = 2;
constexpr uint16_t kPortableCodeView = 0x504D;

} // namespace

struct PeImage::DebugEntry {
    uint32_t flags;
    uint32_t stamp;
    uint16_t major;
    uint16_t minor;
    uint32_t type;
    uint32_t size;
    uint32_t rva;
    uint32_t file_offset;
};

std::optional<PeImage> PeImage::open(Memory& memory, Address base, Layout layout) {
    if (memory.get<uint16_t>(base) != kDosMagic) {
        return std::nullopt;
    }
    const Address header = base + memory.get<uint32_t>(base + 0x3C).value_or(0);
    if (memory.get<uint32_t>(header) != kPeMagic) {
        return std::nullopt;
    }
    const Address optional_header = header + 24;
    PeImage image;
    image.memory_ = &memory;
    image.base_ = base;
    image.layout_ = layout;
    image.mapped_size_ = memory.get<uint32_t>(optional_header + 56).value_or(0);
    image.directories_ =
        optional_header + (memory.get<uint16_t>(optional_header) == kPe32Magic ? 96 : 112);

    const Address table = optional_header + memory.get<uint16_t>(header + 20).value_or(0);
    const size_t count = memory.get<uint16_t>(header + 6).value_or(0);
    for (size_t index = 0; index < std::min(count, image.sections_.size()); ++index) {
        image.sections_[index] = memory.get<Section>(table + index * 40 + 12).value_or(Section{});
    }
    return image;
}

std::optional<PeImage> PeImage::find(Memory& memory, Address page, Address inside) {
    constexpr size_t kAlignment = 16;
    std::array<uint8_t, kSmallestPage> bytes{};
    const size_t size = memory.read_some(page, bytes);
    for (size_t at = 0; at + kAlignment <= size; at += kAlignment) {
        const bool is_marked = bytes[at] == kDosMagic % 256 && bytes[at + 1] == kDosMagic / 256;
        if (const auto image = is_marked ? open(memory, page + at, Layout::Mapped) : std::nullopt;
            image && image->contains(inside)) {
            // A section that begins in the file's first page is mapped with a copy of the header.
            for (const Section& section : image->sections_) {
                const Address base = page + at - (section.rva - section.file_offset);
                if (const auto real = open(memory, base, Layout::Mapped);
                    base != page + at && real && real->size() == image->size() &&
                    real->contains(inside)) {
                    return real;
                }
            }
            return image;
        }
    }
    return std::nullopt;
}

std::optional<Address> PeImage::address_of(uint32_t rva) const {
    if (layout_ == Layout::Mapped) {
        return base_ + rva;
    }
    for (const Section& section : sections_) {
        if (rva - section.rva < section.file_size) {
            return base_ + section.file_offset + (rva - section.rva);
        }
    }
    return std::nullopt;
}

std::optional<Region> PeImage::region_at(Address descriptor) const {
    const auto pair = memory_->get<std::array<uint32_t, 2>>(descriptor);
    if (!pair || (*pair)[0] == 0) {
        return std::nullopt;
    }
    const auto address = address_of((*pair)[0]);
    return address ? std::optional(Region{*address, (*pair)[1]}) : std::nullopt;
}

std::optional<Region> PeImage::directory(uint32_t index) const {
    return region_at(directories_ + Address{index} * 8);
}

std::optional<Region> PeImage::metadata() const {
    const auto cli = directory(kCliDirectory);
    return cli ? region_at(cli->address + 8) : std::nullopt;
}

std::optional<Region> PeImage::ready_to_run_header() const {
    const auto cli = directory(kCliDirectory);
    return cli ? region_at(cli->address + 64) : std::nullopt;
}

std::optional<PeImage::DebugEntry> PeImage::debug_entry(uint32_t type, bool is_portable) const {
    constexpr size_t kMostEntries = 64;
    const Region table = directory(kDebugDirectory).value_or(Region{});
    const size_t count = std::min(table.size / sizeof(DebugEntry), kMostEntries);
    for (size_t index = 0; index < count; ++index) {
        const auto entry = memory_->get<DebugEntry>(table.address + index * sizeof(DebugEntry));
        // A ReadyToRun image has a second CodeView entry, for a native PDB.
        if (entry && entry->type == type &&
            (type != kCodeViewEntry || (entry->minor == kPortableCodeView) == is_portable)) {
            return entry;
        }
    }
    return std::nullopt;
}

std::optional<PdbReference> PeImage::pdb_reference() const {
    return code_view(true);
}

std::optional<PdbReference> PeImage::windows_pdb_reference() const {
    return code_view(false);
}

std::optional<PdbReference> PeImage::code_view(bool is_portable) const {
    const auto entry = debug_entry(kCodeViewEntry, is_portable);
    const auto address = entry ? address_of(entry->rva) : std::nullopt;
    if (!entry || !address) {
        return std::nullopt;
    }
    std::array<uint8_t, 1048> data{};
    const size_t wanted = std::min<size_t>(entry->size, data.size() - 1);
    if (memory_->read_some(*address, std::span(data).first(wanted)) < 24) {
        return std::nullopt;
    }
    PdbReference reference;
    std::memcpy(reference.id.data(), &data[4], reference.id.size());
    if (is_portable) {
        std::memcpy(&reference.id[16], &entry->stamp, 4);
    }
    reference.path.append(ByteReader(Bytes(data).subspan(24)).zero_terminated());
    return reference;
}

std::optional<Region> PeImage::debug_data(uint32_t type) const {
    const auto entry = debug_entry(type);
    const auto address = entry ? address_of(entry->rva) : std::nullopt;
    return entry && address ? std::optional(Region{*address, entry->size}) : std::nullopt;
}

} // namespace clrscope::clr
