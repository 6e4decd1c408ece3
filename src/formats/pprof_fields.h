#pragma once

// The field numbers of pprof's profile.proto.

#include <cstdint>

namespace clrscope::formats::pprof {

struct Profile {
    enum : uint32_t {
        SampleType = 1,
        Sample,
        Mapping,
        Location,
        Function,
        String,
        Time = 9,
        Duration,
        PeriodType,
        Period,
        Comment,
        DefaultType,
        DocUrl,
    };
};
struct ValueType {
    enum : uint32_t { Type = 1, Unit };
};
struct Sample {
    enum : uint32_t { Location = 1, Value, Label };
};
struct Label {
    enum : uint32_t { Key = 1, String, Number };
};
struct Mapping {
    enum : uint32_t {
        Id = 1,
        Start,
        Limit,
        Offset,
        File,
        BuildId,
        HasFunctions,
        HasFiles,
        HasLines,
        HasInlines
    };
};
struct Location {
    enum : uint32_t { Id = 1, Mapping, Address, Line };
};
struct Line {
    enum : uint32_t { Function = 1, Number };
};
struct Function {
    enum : uint32_t { Id = 1, Name, SystemName, File };
};

} // namespace clrscope::formats::pprof
