#pragma once

// One event of an .etl file, whichever of ETW's headers it has.

#include "base/bytes.h"
#include "base/clock.h"
#include "clr/com.h"

#include <vector>

namespace clrscope::clr {

template <class State>
State AbslHashValue(State state, const Guid& id) { // NOLINT(readability-identifier-naming)
    return State::combine(std::move(state), id.a, id.b, id.c, id.d);
}

} // namespace clrscope::clr

namespace clrscope::formats::etl {

constexpr uint32_t kUnknownId = UINT32_MAX;

// A classic event has a group in the high byte and an opcode in the low one. The groups from F0 on
// are ours, for providers that the file names by a GUID.
enum class Classic : uint16_t {
    FileHeader = 0x0000,
    ProcessStart = 0x0301,
    ProcessStop = 0x0302,
    ProcessAtStart = 0x0303,
    ProcessAtEnd = 0x0304,
    ProcessDefunct = 0x0327,
    ThreadStart = 0x0501,
    ThreadStop = 0x0502,
    ThreadAtStart = 0x0503,
    ThreadAtEnd = 0x0504,
    ContextSwitch = 0x0524,
    PackedSwitches = 0x0525,
    ThreadReady = 0x0532,
    ThreadName = 0x0548,
    Sample = 0x0F2E,
    SetInterval = 0x0F48,
    SamplingStart = 0x0F49,
    SamplingEnd = 0x0F4A,
    ImageUnload = 0x1402,
    ImageAtStart = 0x1403,
    ImageAtEnd = 0x1404,
    ImageLoad = 0x140A,
    Stack = 0x1820,
    StackKeyDeleted = 0x1823,
    StackKeyAtEnd = 0x1824,
    KernelStackKey = 0x1825,
    UserStackKey = 0x1826,
    ImagePdb = 0xF024,
    EventInfo = 0xF120,
    VolumeName = 0xF223,
    None = 0xFFFF,
};
// Of a classic provider that is not known.
constexpr uint8_t kOtherGroup = 0xFE;

// What an event can carry beside its fields.
enum class Item : uint16_t { Stack32 = 5, Stack64 = 6, Schema = 11, ProviderTraits = 12 };

struct Record {
    uint64_t ticks = 0;
    Nanos time = 0; // since the start of the trace
    Bytes payload;
    Bytes items;
    clr::Guid provider; // zero if the header has a group instead
    uint32_t pid = kUnknownId;
    uint32_t tid = kUnknownId;
    Classic classic = Classic::None;
    uint16_t id = 0;
    uint8_t version = 0;
    uint8_t opcode = 0;
    uint8_t pointer_size = 0;

    uint8_t group() const { return static_cast<uint8_t>(static_cast<uint16_t>(classic) >> 8U); }
    // Empty if it has none.
    Bytes item(Item wanted) const;
    uint64_t pointer(ByteReader& in) const {
        return pointer_size == sizeof(uint32_t) ? in.fixed<uint32_t>() : in.fixed<uint64_t>();
    }
};

// Adds those of one buffer, without their `time`. False, after the whole ones, if it is damaged.
bool read_records(Bytes buffer, std::vector<Record>& out);

} // namespace clrscope::formats::etl
