#pragma once

#include "formats/recording_writer.h"

#include <absl/container/flat_hash_map.h>

#include <set>

namespace clrscope::capture {

// Writes each module, function, location and stack once, and gives back its id.
class RecordingBuilder {
public:
    RecordingBuilder(int fd, const std::string& path, const profile::Settings& settings)
        : writer_(fd, path, settings) {}

    formats::RecordingWriter& writer() { return writer_; }

    profile::LocationId location(const symbols::Location& location);
    profile::LocationId location(const symbols::Function& function);
    profile::LocationId marker(std::string_view name);
    // Root first.
    profile::StackId stack(std::span<const profile::LocationId> locations);
    profile::StackId under(profile::StackId parent, profile::LocationId location);
    // A row of its own for a stack that is not empty.
    profile::StackId variant(std::span<const profile::LocationId> locations,
                             const profile::Context& context);
    profile::CodeId next_code() { return profile::CodeId{++code_count_}; }
    void inlining(const symbols::Inlining& inlining);
    profile::TextId text(const std::string& text);
    void event(Nanos time, profile::ThreadId thread, const std::string& name,
               const std::string& detail);

private:
    template <class Row, class Id> Id intern(std::map<Row, Id>& known, const Row& row);
    profile::FunctionId function(const symbols::Function& function);

    formats::RecordingWriter writer_;
    uint32_t code_count_ = 0;
    std::map<profile::Module, profile::ModuleId> modules_;
    std::map<profile::SourceFile, profile::FileId> files_;
    std::map<profile::Function, profile::FunctionId> functions_;
    std::map<profile::Location, profile::LocationId> locations_;
    std::set<profile::Inlining> inlinings_;
    absl::flat_hash_map<std::pair<profile::StackId, profile::LocationId>, profile::StackId> stacks_;
    absl::flat_hash_map<uint64_t, profile::StackId> whole_stacks_; // by a hash of their locations
    absl::flat_hash_map<std::string, profile::TextId> texts_;
};

} // namespace clrscope::capture
