#include "findings/dump/dump_findings.h"
#include "findings/native_owners.h"
#include "process/stacks.h"
#include "support/text.h"

#include <fmt/format.h>

namespace clrscope::findings {
namespace {

using namespace process;

std::string largest_text(const std::vector<TypeTotal>& all, uint64_t whole) {
    std::vector<std::string> types;
    for (const TypeTotal& type : all) {
        if (type.bytes * 20 >= whole || types.empty()) {
            types.push_back(fmt::format("{} ({} in {})", type.name, format_bytes(type.bytes),
                                        counted(type.count, "object")));
        }
    }
    return fmt::format("{}", fmt::join(types, ", "));
}

// The GC collects all before it refuses. So what is dead now was let go after that.
std::string contents_text(const Shortage& shortage, bool has_unwound) {
    if (shortage.alive.empty()) {
        return "";
    }
    if (has_unwound && shortage.dead_bytes > 4 * shortage.alive_bytes) {
        return fmt::format(" Only {} is still alive. The exception has left the methods whose "
                           "locals held the other {}, most of all {}.",
                           format_bytes(shortage.alive_bytes), format_bytes(shortage.dead_bytes),
                           largest_text(shortage.dead, shortage.dead_bytes));
    }
    return fmt::format(" The objects that are alive take {}, most of all {}. `clrscope heap why` "
                       "shows what holds them.",
                       format_bytes(shortage.alive_bytes),
                       largest_text(shortage.alive, shortage.alive_bytes));
}

const Allocation* allocation_of(const Exception& exception) {
    const auto inner = std::ranges::find_if(exception.inner, is_out_of_memory);
    return inner != exception.inner.end() ? allocation_of(*inner) : &exception.refused;
}

std::string refusal_text(const Process& process, const Allocation& asked) {
    const auto& refused = process.collector.refused;
    if (!refused) {
        return "";
    }
    const uint64_t size = asked.size != 0 ? asked.size : *refused;
    const HeapLimit& limit = process.shortage.limit;
    const std::string source =
        !limit.setting.empty()
            ? "set by " + limit.setting
            : "which is the runtime's default of 75% of the container's memory limit";
    return fmt::format(" The GC has refused to allocate {}{}. {}",
                       size != 0 ? format_bytes(size) : "a small object (under 85 kB)",
                       asked.type.empty() ? "" : " for a " + asked.type,
                       limit.bytes != 0         ? fmt::format("The heap's limit is {}, {}.",
                                                              format_bytes(limit.bytes), source)
                       : !limit.setting.empty() ? fmt::format("The heap's limit is {}.", source)
                                                : "No limit on the heap was found.");
}

} // namespace

void find_memory_shortage(const Process& process, Diagnoses& out) {
    const auto thrower = std::ranges::find_if(process.threads, [](const Thread& thread) {
        return thread.is_throwing && is_out_of_memory(thread.exceptions[0]);
    });
    if (thrower != process.threads.end()) {
        out.push_back(
            {"out-of-memory",
             fmt::format("{} ran out of memory{}.{}{}", label_of(process, thrower->os_id),
                         place_of_throw(*thrower),
                         refusal_text(process, *allocation_of(thrower->exceptions[0])),
                         contents_text(process.shortage, process.collector.refused.has_value())),
             {thrower->os_id}});
    } else if (process.collector.refused) {
        out.push_back(
            {"out-of-memory",
             fmt::format("The process has run out of memory before.{}{}", refusal_text(process, {}),
                         contents_text(process.shortage, false)),
             {}});
    } else if (process.cause.resident != 0) {
        out.push_back({"memory-size",
                       fmt::format("The dump was taken when {} were resident.{}",
                                   format_bytes(process.cause.resident),
                                   contents_text(process.shortage, false)),
                       {}});
    }
}

void find_native_memory(const Process& process, Diagnoses& out) {
    if (std::string text =
            process.native ? native_memory_text(*process.native, process.managed_bytes) : "";
        !text.empty()) {
        out.push_back({"native-memory", std::move(text), {}});
    }
}

} // namespace clrscope::findings
