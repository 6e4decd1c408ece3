#pragma once

#include "base/cached_memory.h"
#include "clr/dac_interfaces.h"
#include "clr/managed_layout.h"
#include "clr/metadata.h"
#include "runtime/image.h"
#include "symbols/distinct_names.h"

#include "unwind/registers.h"
#include <atomic>
#include <functional>
#include <map>
#include <set>

namespace clrscope::runtime {

namespace abi = clr::dac;

// As the runtime's own walk sees it: managed code, and the records of calls out of it.
struct WalkedFrame {
    Address instruction = 0;
    Address stack_pointer = 0;
    std::array<uint64_t, unwind::kRegisterCount> registers{};
    Address method = 0;
    bool is_code = false;
    // It has called native code directly, and only its stack and frame pointers were saved.
    bool lacks_registers = false;
};

// Where the JIT keeps an argument or a local at one instruction.
struct VariableHome {
    Address address = 0;           // on the stack
    std::optional<uint8_t> number; // or else of a register, as DWARF numbers them
    std::string type;              // as the runtime spells it. Empty for a class.
};

// Where the static fields of a type lie, for the process or for one thread.
struct StaticBases {
    Address references = 0;
    Address others = 0;
    bool is_initialized = false; // the type's static constructor has run, if it has one
};

// The runtime's data-access library, loaded into this process. Only a worker makes one. A call that
// fails gives nothing, zero or an empty list. The numbers are slots of ISOSDacInterface.
class Dac {
public:
    Dac(const Image& image, std::atomic<uint64_t>& pulse);
    Dac(const Dac&) = delete;
    Dac& operator=(const Dac&) = delete;

    const Image& image() const { return *image_; }
    Memory& memory() { return memory_; }
    // Zero if it cannot be read.
    Address word_at(Address address) { return memory_.get<Address>(address).value_or(0); }
    Address base_of(Address table) {
        return word_at(table + offsetof(clr::layout::MethodTable, parent));
    }
    // Shows that the worker has not hung.
    void beat() const { ++*pulse_; }
    // Makes the library forget what it has read.
    void flush() const;
    // Keeps the addresses of a thread's stack free in this process. False if it has memory there:
    // if that thread is throwing, the library would read that in place of the stack.
    static bool reserve_stack(Range stack);
    // Sees each read of the library, and may change the answer.
    std::function<void(Address, std::span<uint8_t>)> on_read;

private:
    clr::ComPointer sos() const {
        beat();
        return sos_;
    }
    // For a method whose last argument is its result.
    template <class T> std::optional<T> get(size_t slot, auto... arguments) const {
        T result{};
        return clr::succeeded(sos().call(slot, arguments..., &result)) ? std::optional(result)
                                                                       : std::nullopt;
    }
    // For one that takes room for a text.
    std::string text(size_t slot, Address subject) const;

public:
    auto thread_store() const { return get<abi::ThreadStoreData>(3); }
    auto thread_data(Address thread) const { return get<abi::ThreadData>(17, thread); }
    Address stack_base(Address thread) const;
    std::vector<WalkedFrame> newest_frames(uint32_t os_id, size_t most) const;
    // The arguments and then the locals, of a frame that is at `code`, inside an instruction.
    std::vector<VariableHome> variables_at(uint32_t os_id, Address code, Address sp,
                                           Address fp) const;
    // Throws if the stack cannot be walked. `is_complete` is cleared if the walk had errors.
    std::vector<abi::StackReference> stack_references(uint32_t os_id,
                                                      bool* is_complete = nullptr) const;
    bool has_exception_in_flight(uint32_t os_id) const;
    std::vector<Address> nested_exceptions(const abi::ThreadData& thread) const;

    std::set<Address> modules() const;
    auto module_data(Address module) const { return get<abi::ModuleData>(13, module); }
    std::string file_name(const abi::ModuleData& module) const { return text(45, module.file); }
    Address il_at(Address module, uint32_t rva) const {
        return get<Address>(16, module, rva).value_or(0);
    }
    // The description of a method, or the method table of a type.
    Address resolve_token(Address module, uint32_t token) const {
        return get<Address>(24, module, token).value_or(0);
    }
    // The blocks of a loader's heap in which its method tables lie.
    std::vector<Range> blocks_with_types(Address loader) const;

    std::optional<abi::MethodDescData> method_data(Address method) const;
    auto method_at(Address code) const { return get<Address>(21, code); }
    // Of a record that the runtime keeps on a stack.
    auto method_of_record(Address record) const { return get<Address>(23, record); }
    auto code_header(Address code) const { return get<abi::CodeHeaderData>(26, code); }
    // As the JIT has mapped it.
    uint32_t il_offset_at(Address code) const;
    // What a profiler or Reflection.Emit has given a method in place of that in its assembly.
    Address changed_il(Address method) const;

    auto globals() const { return get<abi::UsefulGlobals>(70); }
    auto type_data(Address table) const { return get<abi::MethodTableData>(37, table); }
    auto field_counts(Address table) const { return get<abi::MethodTableFieldData>(39, table); }
    auto field_data(Address field) const { return get<abi::FieldDescData>(42, field); }
    // The object that keeps a collectible type loaded. Zero for any other type.
    Address loader_of(Address table);
    // Without these, statics are found through their module. `thread` is zero for the process.
    bool has_static_bases() const;
    StaticBases static_bases(Address table, Address thread) const;
    auto module_statics(Address module) const { return get<abi::LocalModuleData>(57, module); }
    auto module_statics(Address thread, uint32_t module_index) const {
        return get<abi::LocalModuleData>(58, thread, module_index);
    }

    auto gc_data() const { return get<abi::GcHeapData>(46); }
    std::optional<std::vector<Address>> server_heaps(uint32_t count) const;
    // In these four, `heap` is zero for the workstation GC.
    auto heap_details(Address heap) const {
        return heap == 0 ? get<abi::GcHeapDetails>(49) : get<abi::GcHeapDetails>(48, heap);
    }
    auto last_refusal(Address heap) const {
        return heap == 0 ? get<abi::OomData>(52) : get<abi::OomData>(51, heap);
    }
    std::vector<abi::GenerationData> generations(Address heap, size_t count) const;
    std::vector<Address> finalizer_fill_pointers(Address heap, size_t count) const;
    auto segment_data(Address segment) const { return get<abi::SegmentData>(50, segment); }
    Range shared_allocation_context() const;
    // Throws if they cannot be listed.
    std::vector<abi::HandleData> handles() const;
    // Those that are in use.
    void for_each_sync_block(const std::function<void(const abi::SyncBlockData&)>& visit) const;

    // As C# spells them. Empty if they are not known.
    std::string type_name(Address method_table, unsigned depth = 0);
    symbols::Spellings spellings_of(Address method_table);
    std::string reflection_name(Address table) const { return text(36, table); }
    std::string method_name(Address method);
    std::string field_name(const abi::FieldDescData& field);
    // Null if it cannot be read, as that of emitted code.
    const clr::Metadata* metadata_of(Address module);

private:
    std::string name_from_parts(Address method_table, unsigned depth);

    const Image* image_;
    std::atomic<uint64_t>* pulse_;
    CachedMemory memory_;
    clr::ComPointer process_;
    clr::ComPointer sos_;
    std::map<Address, std::optional<clr::Metadata>> metadata_;
    std::map<Address, std::string> method_names_;
};

} // namespace clrscope::runtime
