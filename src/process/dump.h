#pragma once

#include "process/code.h"

#include "heap/variable.h"
#include <functional>
#include <map>

namespace clrscope::process {

// Bytes that could be read, in one piece.
struct Extract {
    Address start = 0;
    std::vector<uint8_t> bytes;
};

// A word of memory that points to something.
struct Pointer {
    Address place = 0;
    ObjectSummary object;
    Frame code;
};

struct FrameVariable {
    enum Role : uint8_t { Argument, Local, Temporary };

    heap::Variable value;
    Role role = Argument;
    // Of a local in its method. It is a Temporary until a PDB names it.
    uint32_t number = 0;
};

struct FrameVariables {
    uint32_t thread = 0;
    size_t frame = 0; // its place in the stack
    std::vector<FrameVariable> variables;
};

// What one `dump` command has read. The parts that it does not need are empty.
struct Dump {
    Process process;
    Matches<MethodIl> il;
    Matches<MachineCode> machine_code;
    std::vector<Extract> memory;
    std::vector<Pointer> pointers; // by place
    std::map<Address, std::string> type_names;
    std::vector<FrameVariables> variables;
    std::vector<uint64_t> resident; // by profile::ResidentPart
};

// With the inner ones.
void for_each_exception(Dump& dump, const std::function<void(Exception&)>& visit);
void for_each_frame(Dump& dump, const std::function<void(Frame&)>& visit);

} // namespace clrscope::process
