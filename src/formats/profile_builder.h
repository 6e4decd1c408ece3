#pragma once

#include "profile/profile.h"

#include <absl/container/flat_hash_map.h>

namespace clrscope::formats {

// Limits for the files of other tools, far above those of real ones.
constexpr size_t kDeepestStack = 100'000;
constexpr size_t kMostStackFrames = 200'000'000; // in the tree of all stacks
constexpr size_t kMostThreads = 1'000'000;
constexpr size_t kLongestText = size_t{1} << 20U;
constexpr uint64_t kLargestTotal = uint64_t{1} << 62U;

// Fills a profile from another tool's file, with each row of its tables once.
class ProfileBuilder {
public:
    // `path` is for messages.
    ProfileBuilder(std::string path, std::string format);

    profile::Profile& profile() { return profile_; }
    const std::string& path() const { return path_; }

    profile::ModuleId module(const profile::Module& module);
    profile::FileId file(const std::string& path, const std::string& checksum = "");
    profile::FunctionId function(const profile::Function& function);
    profile::LocationId location(const profile::Location& location);
    profile::LocationId marker(std::string_view name);
    profile::StackId under(profile::StackId parent, profile::LocationId location);
    profile::StackId truncated() { return under({}, marker(profile::kTruncatedMarker)); }
    profile::TextId text(const std::string& text);
    profile::ProcessId process(uint32_t pid);
    // An id of zero is unknown, and then the name tells threads apart.
    profile::ThreadId thread(profile::ProcessId process, uint32_t tid, const std::string& name);

    // The first is the default.
    void declare(std::string_view metric, profile::Unit unit, std::string method);
    void add(profile::SampleBlocks& blocks, const profile::Sample& sample);
    void remark(profile::Remark remark) { profile_.import.remarks.push_back(std::move(remark)); }

private:
    std::string path_;
    profile::Profile profile_;
    std::map<profile::Module, profile::ModuleId> modules_;
    std::map<profile::SourceFile, profile::FileId> files_;
    std::map<profile::Function, profile::FunctionId> functions_;
    std::map<profile::Location, profile::LocationId> locations_;
    std::map<uint32_t, profile::ProcessId> processes_;
    std::map<std::tuple<profile::ProcessId, uint32_t, std::string>, profile::ThreadId> threads_;
    absl::flat_hash_map<std::pair<profile::StackId, profile::LocationId>, profile::StackId> stacks_;
    absl::flat_hash_map<std::string, profile::TextId> texts_;
    uint64_t total_ = 0;
};

} // namespace clrscope::formats
