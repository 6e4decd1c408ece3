#pragma once

// A private format: the inlining tree that the JIT stores beside a method when
// the process was started with DOTNET_RichDebugInfo=1.

#include "base/bytes.h"
#include "clr/profiler_info.h"

namespace clrscope::clr {

// Node 0 is the compiled method. The others are numbered in the order of inlining, which is depth
// first. A link of zero means none.
struct InlineNode {
    FunctionId function;
    uint32_t call_il_offset; // in the parent
    uint32_t child;          // the last one inlined
    uint32_t sibling;        // the one inlined before
};

// The code from `native_offset` on belongs to this statement of this node.
struct InlineMapping {
    uint32_t native_offset;
    uint32_t node;
    uint32_t il_offset;
};

struct RichDebugInfo {
    Vec<InlineNode> nodes;
    Vec<InlineMapping> mappings;
};

// Accepts only a stream that ends where it should and whose root is `function`, since the
// function ids in it are then handed to the runtime.
bool decode_rich_debug_info(Bytes stream, FunctionId function, RichDebugInfo& out);

// `debug_info` comes from the code header. False if the method has no tree.
bool read_rich_debug_info(Memory& memory, const Version& runtime, Address debug_info,
                          FunctionId function, RichDebugInfo& out);

} // namespace clrscope::clr
