#pragma once

#include "os/files.h"
#include "profile/profile.h"
#include "property.h"
#include "support/error.h"

#include <sys/mman.h>

namespace clrscope::test {

inline Data data_of(Bytes bytes) {
    return {bytes.begin(), bytes.end()};
}

// A file that has a path and never touches a disk.
class MemoryFile {
public:
    explicit MemoryFile(Bytes contents = {}) { EXPECT_TRUE(os::write_all(fd(), contents)); }

    int fd() const { return file_.get(); }
    std::string path() const { return os::path_through(file_); }
    std::string contents() const { return os::read_file(path()).value_or(""); }

private:
    Fd file_{os::memory_file("test")};
};

// The text of the Error that `action` throws.
inline std::string error_of(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    return "no error";
}

template <class Id, class Row> Id pick_id(const profile::Table<Id, Row>& table, size_t first = 0) {
    return pick<Id>(first, table.size() - 1);
}

inline std::vector<profile::Sample> samples_of(const profile::Profile& profile,
                                               std::string_view metric) {
    std::vector<profile::Sample> samples;
    if (const auto found = profile.samples.find(metric); found != profile.samples.end()) {
        for (const auto& block : found->second) {
            samples.insert(samples.end(), block.begin(), block.end());
        }
    }
    return samples;
}

constexpr Nanos kLatestPickedTime = 1000;

inline std::vector<profile::Sample> pick_samples(const profile::Profile& profile, bool may_block) {
    std::vector<profile::Sample> samples(pick(1, 15));
    for (profile::Sample& sample : samples) {
        sample.time = pick(1, kLatestPickedTime);
        sample.weight = pick(1, sample.time);
        sample.stack = pick_id(profile.stacks, 1);
        sample.thread = pick_id(profile.threads);
        sample.count = pick<uint32_t>(1, 3);
        sample.blocked = may_block && pick_flag();
    }
    return samples;
}

// It has few functions, so that recursion and equal stacks are common. Wall time is its default.
inline profile::Profile pick_profile() {
    using namespace profile;
    Profile made;
    made.settings.metrics = {"wall", "cpu"};
    made.complete = true;
    Process process;
    process.arguments = {"./Shop"};
    const ProcessId id = made.processes.add(process);
    made.threads.add({id, 11, "main"});
    made.threads.add({id, 12, "worker"});
    const ModuleId module = made.modules.add({ModuleKind::Managed, "/app/Shop.dll", "", ""});
    made.files.add({"Cart.cs", ""});
    for (size_t count = pick(1, 5); count > 0; --count) {
        made.functions.add(
            {"f" + std::to_string(count), pick<FunctionKind>(0, 5), module, pick<uint32_t>(0, 1)});
    }
    for (size_t count = pick(1, 6); count > 0; --count) {
        Location location{std::vector<Frame>(pick(1, 3)), 0};
        for (Frame& frame : location.frames) {
            frame = {pick_id(made.functions), 0, 0, pick_id(made.files), pick<uint32_t>(1, 3)};
        }
        made.locations.add(location);
    }
    for (size_t count = pick(1, 12); count > 0; --count) {
        made.stacks.add({pick_id(made.stacks), pick_id(made.locations)});
    }
    made.samples["cpu"] = {pick_samples(made, false)};
    made.samples["wall"] = {pick_samples(made, true)};
    return made;
}

} // namespace clrscope::test
