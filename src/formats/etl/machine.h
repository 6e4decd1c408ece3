#pragma once

#include "formats/etl/trace.h"
#include "formats/traces/code.h"

namespace clrscope::formats::etl {

// The processes, threads and files of the machine that a trace is from. Windows soon gives the id
// of a process or a thread to another, so each question has a time.
class Machine {
public:
    struct Image {
        uint32_t pid = 0;
        Address start = 0;
        uint64_t size = 0;
        std::string path;
    };
    // What a file in a stack says about the stack.
    enum class Owner : uint8_t { Other, Ntdll, Windows, Runtime };

    Machine(ProfileBuilder& builder, const Trace& trace) : builder_(&builder), trace_(&trace) {}

    // For every event, and then `settle`, before any question.
    void learn(const Record& record);
    void settle();

    // The thread that it is about, which for a kernel's event need not be the one in its header.
    traces::Happening origin_of(const Record& record);
    traces::Happening on_thread(uint32_t tid, const Record& now);
    // Gives the processes what their events have not.
    void finish();

    static Image image_in(const Record& record);
    profile::Module module_of(const Image& image, uint64_t ticks) const;
    Owner owner_of(uint32_t pid, Address address) const;
    bool knows_ntdll(uint32_t pid) const;

private:
    struct Life {
        uint64_t ticks = 0;
        Classic event = Classic::None;
        std::vector<std::string> arguments = {};
        std::optional<profile::ProcessId> id = {};
    };
    struct Sighting {
        uint64_t ticks = 0;
        uint32_t pid = 0;
        std::string name = {};
    };
    struct Pdb {
        uint64_t ticks = 0;
        std::string id;
        std::string path;
    };
    struct Owned {
        Address start = 0;
        Address end = 0;
        Owner owner = Owner::Other;

        bool operator==(const Owned&) const = default;
    };

    void learn_process(const Record& record);
    void learn_image(const Record& record);
    void see_thread(uint32_t tid, Sighting sighting);
    const Sighting* sighting_of(uint32_t tid, uint64_t ticks) const;
    profile::ProcessId process(uint32_t pid, uint64_t ticks);
    traces::Happening happening(uint32_t pid, uint32_t tid, const Record& now);

    ProfileBuilder* builder_;
    const Trace* trace_;
    // All events about each id, and after `settle` one row for each process that has had it.
    absl::flat_hash_map<uint32_t, std::vector<Life>> processes_;
    absl::flat_hash_map<uint32_t, std::vector<Sighting>> threads_;
    absl::flat_hash_map<std::pair<profile::ProcessId, uint32_t>, profile::ThreadId> thread_ids_;
    absl::flat_hash_map<std::pair<uint32_t, Address>, std::vector<Pdb>> pdbs_;
    absl::flat_hash_map<uint32_t, std::vector<Owned>> owned_;
    std::map<std::string, std::string> drives_; // by the path of their device
};

} // namespace clrscope::formats::etl
