#include "formats/profile_builder.h"

#include "support/error.h"
#include "support/text.h"

namespace clrscope::formats {
namespace {

using namespace profile;

constexpr size_t kSamplesInBlock = 65'536;

template <class Map, class Id, class Row>
Id intern(Map& known, Table<Id, Row>& table, const Row& row) {
    const auto [place, is_new] = known.try_emplace(row);
    if (is_new) {
        place->second = table.add(row);
    }
    return place->second;
}

} // namespace

ProfileBuilder::ProfileBuilder(std::string path, std::string format) : path_(std::move(path)) {
    profile_.import.format = std::move(format);
    profile_.complete = true;
}

ModuleId ProfileBuilder::module(const Module& module) {
    return module.path.empty() ? ModuleId::None : intern(modules_, profile_.modules, module);
}

FileId ProfileBuilder::file(const std::string& path, const std::string& checksum) {
    return path.empty() ? FileId::None : intern(files_, profile_.files, SourceFile{path, checksum});
}

FunctionId ProfileBuilder::function(const Function& function) {
    return intern(functions_, profile_.functions, function);
}

LocationId ProfileBuilder::location(const Location& location) {
    return intern(locations_, profile_.locations, location);
}

LocationId ProfileBuilder::marker(std::string_view name) {
    return location({{{function({std::string(name), FunctionKind::Marker})}}});
}

StackId ProfileBuilder::under(StackId parent, LocationId location) {
    const auto [place, is_new] = stacks_.try_emplace({parent, location});
    if (is_new) {
        if (stacks_.size() > kMostStackFrames) {
            fail("{} has more than {} frames in its call tree. Record a shorter time.", path_,
                 format_count(kMostStackFrames));
        }
        place->second = profile_.stacks.add({parent, location});
    }
    return place->second;
}

TextId ProfileBuilder::text(const std::string& text) {
    return intern(texts_, profile_.texts, text);
}

ProcessId ProfileBuilder::process(uint32_t pid) {
    const auto [place, is_new] = processes_.try_emplace(pid);
    if (is_new) {
        place->second = profile_.processes.add({});
        profile_.processes[place->second].pid = pid;
    }
    return place->second;
}

ThreadId ProfileBuilder::thread(ProcessId process, uint32_t tid, const std::string& name) {
    const auto [place, is_new] = threads_.try_emplace({process, tid, tid == 0 ? name : ""});
    if (is_new) {
        if (threads_.size() > kMostThreads) {
            fail("{} has more than {} threads. Record a shorter time.", path_,
                 format_count(kMostThreads));
        }
        place->second =
            profile_.threads.add({process, tid, tid != 0 ? fmt::format("Thread {}", tid) : ""});
    }
    if (!name.empty()) {
        profile_.threads[place->second].name = name;
    }
    return place->second;
}

void ProfileBuilder::declare(std::string_view metric, Unit unit, std::string method) {
    if (profile_.import.metrics.emplace(metric, ImportedMetric{unit, std::move(method)}).second) {
        profile_.settings.metrics.emplace_back(metric);
    }
}

void ProfileBuilder::add(SampleBlocks& blocks, const Sample& sample) {
    if (sample.weight > kLargestTotal - total_) {
        fail("the weights in {} add up to more than 2^62, so it is damaged. Make it again.", path_);
    }
    total_ += sample.weight;
    if (blocks.empty() || blocks.back().size() == kSamplesInBlock) {
        blocks.emplace_back();
    }
    blocks.back().push_back(sample);
}

} // namespace clrscope::formats
