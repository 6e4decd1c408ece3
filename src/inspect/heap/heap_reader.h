#pragma once

#include "inspect/heap/details.h"
#include "inspect/heap/roots.h"
#include "inspect/heap/walk.h"

namespace clrscope::inspect {

// Takes the bytes of the heap in blocks, from several threads.
using ValueSink = std::function<void(Address, Bytes)>;

// Reads a heap in two steps, so that a live process can be let go after the first.
class HeapReader {
public:
    // Finds the regions.
    HeapReader(const Image& image, Depth depth);

    // A collection was moving objects.
    bool is_in_motion() const { return !layout_.is_walkable; }
    void read(const Image& image);
    // After `read`: what is needed to show values, beside their bytes.
    void read_meanings(const Image& image);
    // After `read`: which objects point to these blocks.
    void read_native_owners(const Image& image, std::vector<MallocBlock> blocks);
    bool has_met_damage() const;
    bool has_dac_failed() const { return has_dac_failed_ || !roots_.trouble.empty(); }
    void copy_values(const Image& image, const ValueSink& sink) const;

    heap::Heap finish();

private:
    void name_types(const Image& image);
    void name_damage();

    Depth depth_;
    HeapLayout layout_;
    RawRoots roots_;
    Walk walk_;
    std::vector<Address> loaders_;                       // by type
    std::vector<std::pair<Address, Address>> unloading_; // contexts, and their loaders
    std::vector<MallocBlock> blocks_;
    std::vector<NativePointer> native_pointers_;
    std::string lack_;
    bool has_dac_failed_ = false;
    heap::Heap heap_;
};

} // namespace clrscope::inspect
