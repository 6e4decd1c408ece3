#pragma once

#include "inspect/dump/code.h"
#include "symbols/call_placement.h"

namespace clrscope::inspect {

// Gives the frames of a stack the IL offsets of their calls, as a recording does.
class CallLines {
public:
    CallLines(Dac& dac, Code& code) : dac_(&dac), code_(&code) {}

    void place(process::Stack& frames);
    // Without code if it is not of an assembly.
    symbols::Method method_of(const process::Frame& frame);

private:
    const symbols::CompiledBody* body_of(const process::Frame& frame, Address& start);
    uint32_t offset_of_call(const process::Frame& caller, const process::Frame& callee);

    Dac* dac_;
    Code* code_;
    std::map<Address, symbols::AssemblyCode> modules_;
    symbols::Assemblies assemblies_;
    std::map<Address, symbols::CompiledBody> bodies_;
    // By the address of the call, and the module and the token of the callee.
    std::map<std::tuple<Address, Address, uint32_t>, uint32_t> offsets_;
};

} // namespace clrscope::inspect
