#pragma once

#include "capture/recording_builder.h"
#include "symbols/code_map.h"

namespace clrscope::capture {

// Writes the machine code and the IL of the methods that have enough samples to be looked at
// instruction by instruction. Most of what a program runs has too few.
class CodeRecorder {
public:
    struct Version {
        profile::CodeId id{};
        uint32_t points = 0;
        bool is_of_project = false;
    };

    CodeRecorder(RecordingBuilder& builder, symbols::CodeMap& code)
        : builder_(&builder), code_(&code) {}

    // Gives the location of an address its place in the code. Null if the code is not at hand.
    Version* place(Address address, symbols::Location& location);
    // A stack has the address. It is the innermost one of managed code, or a caller. A note, such
    // as an allocation, is counted only the first time that its stack is seen.
    void count(Version& version, Address address, bool is_innermost, bool is_note);

private:
    RecordingBuilder* builder_;
    symbols::CodeMap* code_;
    std::map<size_t, Version> versions_; // by fingerprint
};

} // namespace clrscope::capture
