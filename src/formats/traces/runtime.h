#pragma once

#include "formats/collection_assembler.h"
#include "formats/traces/code.h"

namespace clrscope::formats::traces {

// Turns the runtime's events into allocations, collections, waits and exceptions.
class RuntimeEvents {
public:
    RuntimeEvents(ProfileBuilder& builder, Code& code) : builder_(&builder), code_(&code) {}

    static bool takes(clr::EventId id);
    static bool needs_stack(clr::EventId id);
    void add(clr::EventId id, Happening& event, profile::StackId stack);
    // When the locations have their names.
    void finish();

private:
    struct Flying {
        size_t place = 0;
        bool is_caught = true;
    };

    profile::StackId with_type(profile::StackId stack, const std::string& name);
    void on_allocation(Happening& event, profile::StackId stack, bool is_tick);
    void on_collector(clr::EventId id, const Happening& event, profile::StackId stack);
    void on_wait_start(Happening& event, profile::StackId stack, bool is_lock);
    void on_wait_end(const Happening& event, bool is_lock);
    void on_throw(Happening& event, profile::StackId stack);
    void on_catch(Happening& event);
    void finish_allocations();
    void finish_throws();

    ProfileBuilder* builder_;
    Code* code_;
    absl::flat_hash_map<std::string, profile::LocationId> types_;
    std::deque<profile::Allocation> ticks_;
    std::map<profile::ProcessId, CollectionAssembler> assemblers_;
    profile::SampleBlocks pauses_;
    absl::flat_hash_map<profile::ThreadId, profile::Wait> open_waits_;
    absl::flat_hash_map<profile::ThreadId, Flying> flying_;
    uint64_t endless_waits_ = 0;
    bool has_handle_waits_ = false;
};

} // namespace clrscope::formats::traces
