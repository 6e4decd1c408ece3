#include "formats/etl/machine.h"

#include "base/short_text.h"
#include "formats/traces/processes.h"

namespace clrscope::formats::etl {
namespace {

using namespace profile;

// The program's path may have spaces and no quotes, or not be in the line at all.
std::vector<std::string> arguments_of(const std::string& file, const std::string& line) {
    const size_t at = to_lower(line).find(to_lower(file));
    if (at != std::string::npos && !file.empty() && line.find('"') > at) {
        const size_t end = at + file.size();
        return traces::split_command_line(
            fmt::format("\"{}\"{}", line.substr(0, end), line.substr(end)));
    }
    return traces::split_command_line(line.empty() ? fmt::format("\"{}\"", file) : line);
}

Machine::Owner owner_named(const std::string& name) {
    using enum Machine::Owner;
    static const std::map<std::string_view, Machine::Owner> owners{
        {"ntdll.dll", Ntdll},      {"kernelbase.dll", Windows}, {"wow64.dll", Windows},
        {"wow64cpu.dll", Windows}, {"advapi32.dll", Windows},   {"coreclr.dll", Runtime},
        {"clr.dll", Runtime},      {"mscorwks.dll", Runtime},   {"clrgc.dll", Runtime}};
    return owners.contains(name) ? owners.at(name) : Other;
}

// The last one at or before that time, or else the first.
auto& row_at(auto& rows, uint64_t ticks) {
    const auto after =
        std::ranges::upper_bound(rows, ticks, {}, [](const auto& row) { return row.ticks; });
    return *(after == rows.begin() ? after : std::prev(after));
}

} // namespace

void Machine::learn_process(const Record& record) {
    ByteReader in(record.payload);
    record.pointer(in);
    const auto pid = in.fixed<uint32_t>();
    in.take(3 * sizeof(uint32_t)); // parent, session, exit status
    in.take((record.version >= 3 ? record.pointer_size : 0) +
            (record.version >= 4 ? sizeof(uint32_t) : 0));
    // Its user.
    if (in.fixed<uint32_t>() != 0) {
        in.take(size_t{2} * record.pointer_size - sizeof(uint32_t) + 1);
        in.take(6 + in.byte() * sizeof(uint32_t));
    }
    const std::string file = std::string(in.zero_terminated());
    if (in.ok() && record.version >= 2) {
        processes_[pid].push_back(
            {record.ticks, record.classic, arguments_of(file, wide_text(in))});
    }
}

Machine::Image Machine::image_in(const Record& record) {
    ByteReader in(record.payload);
    Image image;
    image.start = record.pointer(in);
    image.size = record.pointer(in);
    image.pid = in.fixed<uint32_t>();
    in.take(record.version >= 2 ? 7 * sizeof(uint32_t) + record.pointer_size : 0);
    image.path = with_slashes(wide_text(in));
    return image;
}

void Machine::learn_image(const Record& record) {
    const Image image = image_in(record);
    const Owned own{image.start, image.start + image.size,
                    owner_named(to_lower(base_name(image.path)))};
    if (own.owner != Owner::Other) {
        constexpr size_t kMostKept = 64;
        if (auto& all = owned_[image.pid];
            all.size() < kMostKept && std::ranges::count(all, own) == 0) {
            all.push_back(own);
        }
    }
}

void Machine::see_thread(uint32_t tid, Sighting sighting) {
    std::vector<Sighting>& all = threads_[tid];
    if (all.empty() || all.back().pid != sighting.pid || !sighting.name.empty()) {
        all.push_back(std::move(sighting));
    } else {
        all.back().ticks = std::min(all.back().ticks, sighting.ticks);
    }
}

void Machine::learn(const Record& record) {
    using enum Classic;
    ByteReader in(record.payload);
    switch (record.classic) {
    case ProcessStart:
    case ProcessStop:
    case ProcessAtStart:
    case ProcessAtEnd:
        return learn_process(record);
    case ThreadStart:
    case ThreadStop:
    case ThreadAtStart:
    case ThreadAtEnd:
    case ThreadName: {
        const auto [pid, tid] = in.fixed<std::array<uint32_t, 2>>();
        in.take(record.classic != ThreadName ? size_t{7} * record.pointer_size + 8 : 0);
        return see_thread(tid, {record.ticks, pid, wide_text(in)});
    }
    case Stack:
    case KernelStackKey:
    case UserStackKey: {
        const auto ticks = in.fixed<uint64_t>();
        const auto [pid, tid] = in.fixed<std::array<uint32_t, 2>>();
        return pid != kUnknownId ? see_thread(tid, {ticks, pid}) : void();
    }
    case ImageLoad:
    case ImageUnload:
    case ImageAtStart:
    case ImageAtEnd:
        return learn_image(record);
    case ImagePdb: {
        const Address start = record.pointer(in);
        const auto pid = in.fixed<uint32_t>();
        const std::string id = to_hex(in.take(sizeof(clr::Guid) + sizeof(uint32_t)));
        return pdbs_[{pid, start}].push_back(
            {record.ticks, id, with_slashes(std::string(in.zero_terminated()))});
    }
    case VolumeName: {
        const std::string device = with_slashes(wide_text(in));
        drives_[device] = with_slashes(wide_text(in));
        return;
    }
    case None:
        return see_thread(record.tid, {record.ticks, record.pid});
    default:
        return;
    }
}

void Machine::settle() {
    for (auto& [pid, events] : processes_) {
        std::ranges::stable_sort(events, {}, &Life::ticks);
        std::vector<Life> lives;
        for (Life& each : events) {
            if (lives.empty() || each.event == Classic::ProcessStart) {
                lives.push_back(std::move(each));
            }
        }
        events = std::move(lives);
    }
    for (auto& [tid, all] : threads_) {
        std::ranges::stable_sort(all, {}, &Sighting::ticks);
        // A thread is known by its latest name.
        for (size_t index = all.size(); index-- > 1;) {
            if (all[index - 1].pid == all[index].pid && !all[index].name.empty()) {
                all[index - 1].name = all[index].name;
            }
        }
    }
    for (auto& [place, all] : pdbs_) {
        std::ranges::stable_sort(all, {}, &Pdb::ticks);
    }
}

const Machine::Sighting* Machine::sighting_of(uint32_t tid, uint64_t ticks) const {
    const auto found = threads_.find(tid);
    return found != threads_.end() ? &row_at(found->second, ticks) : nullptr;
}

ProcessId Machine::process(uint32_t pid, uint64_t ticks) {
    std::vector<Life>& lives = processes_[pid];
    lives.resize(std::max<size_t>(lives.size(), 1));
    Life& life = row_at(lives, ticks);
    if (!life.id) {
        Process row;
        row.pid = pid;
        row.arguments = life.arguments;
        row.start = life.event == Classic::ProcessStart ? trace_->time_of(life.ticks) : 0;
        life.id = builder_->profile().processes.add(row);
    }
    return *life.id;
}

traces::Happening Machine::happening(uint32_t pid, uint32_t tid, const Record& now) {
    const Sighting* seen = sighting_of(tid, now.ticks);
    pid = pid != kUnknownId ? pid : (seen != nullptr ? seen->pid : 0);
    tid = tid != kUnknownId ? tid : 0;
    const ProcessId own = process(pid, now.ticks);
    const auto [place, is_new] = thread_ids_.try_emplace({own, tid});
    if (is_new) {
        place->second = builder_->thread(
            own, tid, seen != nullptr && seen->pid == pid && tid != 0 ? seen->name : "");
    }
    return {now.time, own, place->second, ByteReader(now.payload), now.pointer_size};
}

traces::Happening Machine::on_thread(uint32_t tid, const Record& now) {
    return happening(kUnknownId, tid, now);
}

traces::Happening Machine::origin_of(const Record& record) {
    enum Group : uint8_t { OfTcp = 6, OfUdp = 8 };
    const auto word_at = [&](size_t offset) {
        ByteReader in(record.payload);
        in.take(offset);
        return in.fixed<uint32_t>();
    };
    const auto of_process = [&](uint32_t pid) {
        return happening(pid, pid == record.pid ? record.tid : kUnknownId, record);
    };
    using enum Classic;
    const Classic event = record.classic;
    if (event == Sample || event == ContextSwitch) {
        return on_thread(word_at(event == Sample ? record.pointer_size : 0), record);
    }
    if (event >= ThreadStart && event <= ThreadAtEnd) {
        return happening(word_at(0), word_at(sizeof(uint32_t)), record);
    }
    if ((event >= ProcessStart && event <= ProcessAtEnd) || event == ProcessDefunct) {
        return of_process(word_at(record.pointer_size));
    }
    if (event >= ImageUnload && event <= ImageLoad) {
        return of_process(word_at(size_t{2} * record.pointer_size));
    }
    if (event == Stack || event == KernelStackKey || event == UserStackKey) {
        return happening(word_at(8), word_at(12), record);
    }
    return record.group() == OfTcp || record.group() == OfUdp
               ? of_process(word_at(0))
               : happening(record.pid, record.tid, record);
}

void Machine::finish() {
    for (Process& process : builder_->profile().processes) {
        process.totals.end = trace_->end() + 1;
        if (process.arguments.empty()) {
            process.arguments = {process.pid == 0 ? "Idle" : "unnamed"};
        }
    }
}

Module Machine::module_of(const Image& image, uint64_t ticks) const {
    Module module{ModuleKind::Native, image.path, "", ""};
    if (const auto after = drives_.upper_bound(image.path); after != drives_.begin()) {
        if (const auto& [device, drive] = *std::prev(after); image.path.starts_with(device)) {
            module.path = drive + image.path.substr(device.size());
        }
    }
    // Merging gives it the time of the image's own event.
    if (const auto found = pdbs_.find(std::pair(image.pid, image.start)); found != pdbs_.end()) {
        if (const Pdb& pdb = row_at(found->second, ticks); pdb.ticks == ticks) {
            module.id = pdb.id;
            module.pdb_path = pdb.path;
        }
    }
    return module;
}

Machine::Owner Machine::owner_of(uint32_t pid, Address address) const {
    if (const auto found = owned_.find(pid); found != owned_.end()) {
        for (const Owned& each : found->second) {
            if (each.start <= address && address < each.end) {
                return each.owner;
            }
        }
    }
    return Owner::Other;
}

bool Machine::knows_ntdll(uint32_t pid) const {
    const auto found = owned_.find(pid);
    return found != owned_.end() &&
           std::ranges::count(found->second, Owner::Ntdll, &Owned::owner) != 0;
}

} // namespace clrscope::formats::etl
