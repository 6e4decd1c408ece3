#pragma once

#include "inspect/address_space.h"
#include "inspect/dump/inspector.h"
#include "inspect/heap/walk.h"
#include "os/files.h"
#include "process/dump.h"
#include "runtime/questions.h"
#include "symbols/symbol_sources.h"

namespace clrscope::inspect {

enum class Subject : uint8_t {
    Analysis,
    Threads,
    StackObjects,
    Variables,
    Locks,
    Awaits,
    Requests,
    AsyncLocals,
    Exceptions,
    Pool,
    Il,
    MachineCode,
    Memory,
    Modules,
    Resident,
};

struct DumpQuery {
    Subject subject = Subject::Analysis;
    std::string wanted = {}; // methods by a pattern or an address, or threads
    size_t most = 0;         // methods, or frames of each thread
    Range memory = {};
    std::vector<Address> types = {}; // method tables to name
    uint32_t depth = 0;              // to which the objects in variables are opened
    bool hides_values = false;
};

// Reads a process in rounds of questions, each of which builds on the answers before it.
class DumpReader {
public:
    // Finds the threads and the regions.
    explicit DumpReader(const Image& image);

    // A collection was moving objects.
    bool is_in_motion() const { return is_in_motion_; }
    process::Dump read(const DumpQuery& query);

private:
    class Round;

    void read_modules();
    void read_stacks();
    void read_states(bool with_objects);
    void read_heap(Depth depth);
    void read_frames(const DumpQuery& query, process::Dump& dump);
    void read_subject(const DumpQuery& query);
    void read_pending();
    bool can_walk_heap() const;
    bool may_read_heap(uint64_t most_bytes, const std::string& gap, std::string_view what);
    // The size of the heap of a running process. 0 for a core.
    uint64_t live_bytes() const;
    void read_for_diagnosis();
    void look_for_async_hang();
    void read_code(const DumpQuery& query, process::Dump& dump);
    void read_memory(Range range, process::Dump& dump);
    void name_types(const std::vector<Address>& types, process::Dump& dump);
    void read_shortage();
    // Of several with one kind, the first stands.
    void add_gap(const std::string& kind, const std::string& message,
                 const std::string& advice = "");
    void name_gaps();

    const Image* image_;
    Known known_;
    // The next reading of the heap's graph finds the owners of these.
    std::vector<MallocBlock> malloc_blocks_;
    bool has_heap_ = false;
    bool is_in_motion_ = false;
    bool has_stacks_ = false;
    // What the DAC failed to tell, and how it failed first.
    std::vector<std::string> unanswered_;
    std::string trouble_;
};

// Names the native frames, and gives every frame its source line. `root` is where the paths of the
// modules lead.
void add_names_from_files(process::Dump& dump, const os::FileRoot& root,
                          symbols::SymbolSources sources);

} // namespace clrscope::inspect
