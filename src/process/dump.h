#pragma once

#include "process/code.h"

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

// What one `dump` command has read. The parts that it does not need are empty.
struct Dump {
    Process process;
    Matches<MethodIl> il;
    Matches<MachineCode> machine_code;
    std::vector<Extract> memory;
    std::vector<Pointer> pointers; // by place
    std::map<Address, std::string> type_names;
};

void for_each_frame(Dump& dump, const std::function<void(Frame&)>& visit);

} // namespace clrscope::process
