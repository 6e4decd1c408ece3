#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace clrscope::symbols {

enum class ModuleKind : uint8_t {
    None = 0,
    Native = 1,
    Managed = 2,
    Precompiled = 3, // the machine code of an assembly, where a trace does not list its methods
};

// Of an assembly, as the program's deps.json tells it.
enum class Origin : uint8_t { Unknown = 0, Project = 1, Package = 2 };

struct Module {
    ModuleKind kind = ModuleKind::None;
    std::string path;
    // In hexadecimal: the GNU build id of a library, the id of an assembly's portable PDB, or for
    // the machine code of Windows the GUID and the age of its PDB.
    std::string id;
    std::string pdb_path; // where the compiler wrote it
    Origin origin = Origin::Unknown;

    bool has_windows_pdb() const { return kind != ModuleKind::Managed && !pdb_path.empty(); }

    auto operator<=>(const Module&) const = default;
};

enum class FunctionKind : uint8_t {
    Marker = 0, // no code: [truncated], [gc] and the like
    Managed = 1,
    Dynamic = 2,
    Stub = 3, // from here on, no method of the program
    Native = 4,
    Nameless = 5, // native code without a symbol
};

struct Function {
    std::string name;
    FunctionKind kind = FunctionKind::Marker;
    std::shared_ptr<const Module> module; // null for none
    uint32_t namespace_length = 0;
    std::string qualified = {};  // with the namespaces of type arguments, if that differs
    std::string parameters = {}; // "(int, string)", if its type has overloads of it
};

// These are followed by a purpose, a method, a kind and a name.
constexpr std::string_view kRuntimePrefix = "[runtime] ";
constexpr std::string_view kJitPrefix = "[jit] ";
constexpr std::string_view kStubPrefix = "[stub] ";
constexpr std::string_view kDynamicPrefix = "[dynamic] ";
// Work of the agent on a thread of the program.
constexpr std::string_view kAgentMarker = "[clrscope]";

// Stands for methods between a caller and its callee whose names are not known.
constexpr const char* kMissingCallsMarker = "[inlined or tail calls]";

struct SourceFile {
    std::string path;
    std::string checksum; // SHA-1 or SHA-256 in hexadecimal

    auto operator<=>(const SourceFile&) const = default;
};

struct SourceLine {
    const SourceFile* file = nullptr;
    uint32_t line = 0;
};

// IL offsets that are not in the IL.
constexpr uint32_t kNoIlOffset = static_cast<uint32_t>(-1);
constexpr uint32_t kPrologue = static_cast<uint32_t>(-2);
constexpr uint32_t kEpilogue = static_cast<uint32_t>(-3);

struct Frame {
    Function function;
    uint32_t token = 0;
    uint32_t il_offset = kNoIlOffset;
    SourceLine source;
};

// How a managed method was compiled.
enum class Tier : uint8_t {
    Unknown = 0,
    ReadyToRun = 1,
    Unoptimised = 2,
    Instrumented = 3,
    Optimised = 4
};

// What one machine address stands for.
struct Location {
    std::vector<Frame> frames; // the real function, then what is inlined there, outermost first
    uint64_t offset = 0;       // in its module, for a nameless function
    bool is_move_next = false; // the real function is a step of a state machine
    // Between the last of the frames and its callee, but no longer on the stack.
    std::vector<Frame> left = {};
    Tier tier = Tier::Unknown; // of the real function
    // The recorder's number for the compiled method, or zero, and the place in it.
    uint32_t code = 0;
    uint32_t code_offset = 0;
};

struct Inlining {
    Function caller;
    Function callee;
    bool certain = false; // told by the runtime, and not inferred from the code
};

} // namespace clrscope::symbols
