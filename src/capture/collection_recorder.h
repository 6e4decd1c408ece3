#pragma once

#include "capture/note.h"
#include "formats/collection_assembler.h"
#include "profile/collections.h"

#include <ranges>

namespace clrscope::capture {

// One process's collections, with the time of their pauses by the stack that set them off.
class CollectionRecorder {
public:
    explicit CollectionRecorder(const ProcessContext& context) : context_(context) {}

    void on_event(const Note& note, ByteReader& fields);
    void on_regions(const Note& note, ByteReader& fields);
    void on_frozen_regions(ByteReader& fields);

    // After the last collection. Nothing before the first.
    std::vector<profile::Region> regions() const {
        const auto all = std::views::values(regions_.regions());
        return {all.begin(), all.end()};
    }
    std::optional<uint64_t> object_bytes() const { return object_bytes_; }

private:
    void write(formats::CollectionAssembler::Assembled assembled);
    void observe(std::string_view name, std::string value);

    ProcessContext context_;
    formats::CollectionAssembler assembler_;
    std::vector<profile::Region> frozen_;
    profile::RegionMap regions_;
    std::optional<uint64_t> object_bytes_;
};

} // namespace clrscope::capture
