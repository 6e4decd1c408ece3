#pragma once

#include "agent/features/open_notes.h"
#include "agent/io/io_notes.h"
#include "agent/linux/file_hooks.h"

namespace clrscope::agent {

// Each open, read, write and flush of a file. Reading a context takes longer than many of these do,
// so those that one stack makes on one file for one request within a moment add up in one note.
class FileOperations final : public Feature {
public:
    explicit FileOperations(const FeatureContext& context) : context_(context), notes_(context) {}

    void start() override { file_hooks::add_listener(context_.runtime.address_in_runtime()); }
    void stop(bool process_exits) override { file_hooks::remove_listener(!process_exits); }
    void on_batch(Nanos) override { file_hooks::spread(); }
    void before_drain() override { open_.close(); }

    void on_callback(const Callback& callback) override {
        if (callback.slot == clr::callback::kModuleLoadFinished) {
            file_hooks::spread();
        }
    }

    void on_file_call(const FileCall& call) override;

private:
    std::optional<OpenNotes::Key> key_if_repeated(const FileCall& call);
    uint64_t* add(const FileCall& call);

    FeatureContext context_;
    IoNotes notes_;
    OpenNotes open_;
    std::atomic<uint64_t> opens_{0}; // each may reuse a descriptor
    std::array<std::atomic<uint64_t>, 256>
        lasts_{}; // by thread: the file and moment of its last call
};

} // namespace clrscope::agent
