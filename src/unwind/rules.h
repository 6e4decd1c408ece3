#pragma once

// Finds the rule of a frame, from tables and from the code of this build's processor.

#include "clr/pe_image.h"
#include "clr/profiler_info.h"
#include "unwind/walk.h"

namespace clrscope::unwind {

// Whether the bytes before it can be a call.
bool follows_call(Memory& memory, Address return_address);

struct NativeLibrary {
    Address frame_header = 0;
    bool is_musl = false;
};

// Nothing where neither a table nor the code tells.
std::optional<Rule> native_rule(Memory& memory, const NativeLibrary& library, Address pc,
                                bool after_call);

// Managed code is described by the unwind tables of Windows, on Linux too.
struct RuntimeFunction {
    uint32_t begin;
    uint32_t end;
    uint32_t unwind_info;
};

// The entry of a table, sorted by address, that holds `offset`. Offsets count from `base`.
std::optional<RuntimeFunction> find_runtime_function(Memory& memory, clr::Region table,
                                                     Address base, uint64_t offset);

struct ManagedBody {
    clr::Region functions; // its RUNTIME_FUNCTION table
    Address unwind_base = 0;
    clr::CodeRange range = {}; // with its funclets, if that is known
};

// Nothing if its table does not have the address. `is_interrupted` is false for an address inside
// a call, which is in no epilogue.
std::optional<Rule> managed_rule(Memory& code, Memory& tables, const ManagedBody& body,
                                 Address address, bool is_interrupted);

// For an interrupted instruction in the runtime's stubs, which have no tables.
Rule stub_rule(Memory& memory, const Registers& registers, const StackView& stack);

// The kernel tells only pc and sp of a blocked thread. This finds on the stack what the rule needs
// beside them, as far as it can. `frame_header` is that of the frame's library, or zero.
void recover_registers(Memory& memory, Address frame_header, const Rule& rule, Registers& registers,
                       const StackView& stack);

// On arm64, a frame whose address was only in the link register of a blocked thread.
constexpr Address kLostCaller = 4;
Rule lost_caller_rule();

} // namespace clrscope::unwind
