#pragma once

#include "base/memory.h"
#include "base/short_text.h"

#include <array>

namespace clrscope::clr {

struct Region {
    Address address = 0;
    uint32_t size = 0;
};

// Pairs an assembly with its portable PDB: a GUID and a time stamp.
using PdbId = std::array<uint8_t, 20>;

struct PdbReference {
    PdbId id{};
    ShortText<1023> path; // where the compiler wrote it
};

// The headers of an assembly, as a file or as the runtime has loaded it.
class PeImage {
public:
    enum class Layout : uint8_t { File, Mapped };

    static std::optional<PeImage> open(Memory& memory, Address base, Layout layout);
    // The mapped one that starts in the kSmallestPage bytes at `page`, and reaches to `inside`. One
    // from a single-file program starts as far into the page as it does in that file.
    static std::optional<PeImage> find(Memory& memory, Address page, Address inside);

    Address base() const { return base_; }
    uint32_t size() const { return mapped_size_; }
    bool contains(Address address) const { return address - base_ < mapped_size_; }
    std::optional<Address> address_of(uint32_t rva) const;

    // The RUNTIME_FUNCTION table of ReadyToRun code.
    std::optional<Region> runtime_functions() const { return directory(3); }
    std::optional<Region> metadata() const;
    std::optional<Region> ready_to_run_header() const;
    std::optional<PdbReference> pdb_reference() const;
    // Of its machine code. The last bytes of the id are the PDB's age.
    std::optional<PdbReference> windows_pdb_reference() const;
    std::optional<Region> resources() const { return directory(2); }
    // "MPDB", the plain size, and a deflate stream.
    std::optional<Region> embedded_pdb() const { return debug_data(17); }
    // The algorithm's name, a zero, and the checksum.
    std::optional<Region> pdb_checksum() const { return debug_data(19); }

    // Calls `visit(name, offset)` for each function or variable that it exports by name.
    template <class Visit> void for_each_export(const Visit& visit) const {
        const auto place = directory(0);
        const auto table =
            place ? memory_->get<std::array<uint32_t, 10>>(place->address) : std::nullopt;
        const auto item = [&]<class T>(uint32_t list, uint32_t index, T) {
            return memory_->get<T>(address_of(list).value_or(0) + Address{index} * sizeof(T))
                .value_or(0);
        };
        for (uint32_t index = 0; table && index < std::min<uint32_t>((*table)[6], UINT16_MAX);
             ++index) {
            std::array<uint8_t, 256> name{};
            memory_->read_some(address_of(item((*table)[8], index, uint32_t{})).value_or(0),
                               std::span(name).first(name.size() - 1));
            visit(std::string_view(reinterpret_cast<const char*>(name.data())),
                  item((*table)[7], item((*table)[9], index, uint16_t{}), uint32_t{}));
        }
    }

private:
    struct Section {
        uint32_t rva;
        uint32_t file_size;
        uint32_t file_offset;
    };
    struct DebugEntry;

    std::optional<Region> region_at(Address descriptor) const;
    std::optional<Region> directory(uint32_t index) const;
    std::optional<DebugEntry> debug_entry(uint32_t type, bool is_portable = true) const;
    std::optional<PdbReference> code_view(bool is_portable) const;
    std::optional<Region> debug_data(uint32_t type) const;

    Memory* memory_ = nullptr;
    Address base_ = 0;
    Layout layout_ = Layout::File;
    uint32_t mapped_size_ = 0;
    Address directories_ = 0;
    std::array<Section, 12> sections_{};
};

} // namespace clrscope::clr
