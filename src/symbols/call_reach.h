#pragma once

#include "symbols/method.h"

namespace clrscope::symbols {

// What a place in the code allocates, as bits.
enum Allocates : uint8_t { Nothing = 0, Object = 1, Array = 2, Box = 4, Anything = 7 };

// What is under a call on a stack.
struct Called {
    const Method* method = nullptr;
    bool is_import = false;        // a library that the program calls by P/Invoke
    Allocates allocates = Nothing; // the runtime, for this
    std::string type = {};         // which is, or whose items are, as AssemblyCode names it
    size_t entry_point = 0;        // the library's function, if it has a name
};

// A hash, which is cheaper to pass along a stack. Zero for no name.
inline size_t entry_point_named(std::string_view name) {
    return name.empty() ? 0 : std::hash<std::string_view>()(name);
}

// Whether the JIT calls it for instructions that name no method, such as a cast or a box.
bool is_runtime_helper(const Method& method);

// A method between a call and what is under it on the stack.
struct Between {
    Definition method;
    uint32_t il_offset = kNoIlOffset; // of its own call
    bool is_inlined = false;          // or else it has left by a tail call
};
using Way = std::vector<Between>;

// How an instruction of IL can lead to what is called. Each takes in those before it.
enum class Reach : uint8_t {
    Direct,
    Inlined,
    TailCall,
    Pointer, // a delegate or a function pointer, which can be any method
};

class CallReach {
public:
    // With `is_dispatch`, the machine call is known to go through an object.
    CallReach(Assemblies& assemblies, const Called& called, bool may_inline, bool is_dispatch)
        : assemblies_(&assemblies), called_(&called), may_inline_(may_inline),
          is_dispatch_(is_dispatch) {}

    // The first few. A direct call has one, which is empty.
    std::vector<Way> ways_from(AssemblyCode& code, const IlStep& step, Reach reach) const;
    // Through inlined methods, up to a call into the assembly of what is called. It is not known
    // how they go on.
    std::vector<Way> ways_into_assembly(AssemblyCode& code, const IlStep& step) const;
    // Even where the constructor that it calls is inlined.
    bool allocates_itself(AssemblyCode& code, const IlStep& step) const {
        return allocates(code, step, Reach::Direct);
    }
    // Whether it leads there whatever the types at run time are.
    bool is_certain(AssemblyCode& code, const IlStep& step) const;
    // Whether the method that it calls depends on an object, or is not known.
    bool is_virtual(AssemblyCode& code, const IlStep& step) const;
    // Whether what it calls can be missing from a stack that has the callees of that.
    bool can_vanish(AssemblyCode& code, const IlStep& step) const;

private:
    struct Search;

    bool calls_method(AssemblyCode& code, const IlStep& step, Reach reach) const;
    bool allocates(AssemblyCode& code, const IlStep& step, Reach reach) const;
    bool arrives(AssemblyCode& code, const IlStep& step, Reach reach) const;
    bool enters_assembly(AssemblyCode& code, const IlStep& step) const;
    bool is_inlinable(const Definition& method) const;
    void follow(AssemblyCode& code, const IlStep& step, Search& search) const;

    Assemblies* assemblies_;
    const Called* called_;
    bool may_inline_;
    bool is_dispatch_;
};

} // namespace clrscope::symbols
