#pragma once

#include "inspect/dump/code.h"
#include "symbols/call_placement.h"

namespace clrscope::inspect {

// Gives the frames of a stack the IL offsets of their calls, and adds the methods of the program
// that are inlined there, as a recording does.
class CallLines {
public:
    CallLines(Dac& dac, Code& code) : dac_(&dac), code_(&code) {}

    void place(process::Stack& frames);
    // Without code if it is not of an assembly.
    symbols::Method method_of(const process::Frame& frame);

private:
    const symbols::CompiledBody* body_of(const process::Frame& frame, Address& start);
    void add_inline_tree(const abi::CodeHeaderData& header, symbols::CompiledBody& body);
    // The frame with what is inlined in it, the innermost first. `callee` may be null.
    process::Stack placed(const process::Frame& frame, const process::Frame* callee);

    Dac* dac_;
    Code* code_;
    std::map<Address, symbols::AssemblyCode> modules_;
    symbols::Assemblies assemblies_;
    std::map<Address, symbols::CompiledBody> bodies_;
    // By the address of the call, and the module and the token of the callee.
    std::map<std::tuple<Address, Address, uint32_t>, process::Stack> places_;
};

} // namespace clrscope::inspect
