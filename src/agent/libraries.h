#pragma once

#include "agent/signal/rule_cache.h"
#include "base/bytes.h"
#include "base/short_text.h"
#include "clr/pe_image.h"

namespace clrscope::agent {

struct Library {
    Address start = 0;
    Address end = 0;
    Address bias = 0;
    clr::Region unwind_table = {}; // the start of .eh_frame_hdr, or on Windows all of .pdata
    bool can_unload = true;
    bool described = false;
    bool is_system_entry = false; // ntdll.dll
    uint8_t build_id_size = 0;
    std::array<uint8_t, 32> build_id{};
    ShortText<1023> path = {};
};

// The native libraries of the process, during one batch of samples.
class Libraries {
public:
    struct Found {
        Library* library = nullptr;
        bool unloaded = false;
        // Two libraries have been at the address since the last batch.
        bool ambiguous = false;
    };

    explicit Libraries(Memory& memory) : memory_(&memory) {}

    // Call after the batch's last sample was taken.
    void begin_batch();
    void end_batch();
    bool changed() const { return changed_; }
    // Then an address in no known library may be in one that came and went since the last batch.
    bool any_unloaded() const { return any_unloaded_; }

    Found find(Address address);
    void describe(Library& library, ByteWriter& out);

private:
    // With the counts so far. False if they are as before.
    bool begin_list(uint64_t loads, uint64_t unloads);
    void add(Library library);

    Memory* memory_;
    Vec<Library> now_;
    Vec<Library> before_;
    uint64_t loads_ = 0;
    uint64_t unloads_ = 0;
    bool any_unloaded_ = false;
    bool changed_ = false;
};

} // namespace clrscope::agent
