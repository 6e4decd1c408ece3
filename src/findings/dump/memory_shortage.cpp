#include "findings/dump/dump_findings.h"
#include "process/stacks.h"
#include "support/text.h"

#include <fmt/format.h>

namespace clrscope::findings {
namespace {

using namespace process;

std::string contents_text(const Process& process) {
    std::vector<std::string> types;
    for (const TypeTotal& type : process.largest_types) {
        if (type.bytes * 20 >= process.alive_bytes || types.empty()) {
            types.push_back(fmt::format("{} ({} in {})", type.name, format_bytes(type.bytes),
                                        counted(type.count, "object")));
        }
    }
    return types.empty() ? ""
                         : fmt::format(" The objects that are alive take {}, most of all {}. "
                                       "`clrscope heap why` shows what holds them.",
                                       format_bytes(process.alive_bytes), fmt::join(types, ", "));
}

} // namespace

void find_memory_shortage(const Process& process, Diagnoses& out) {
    const auto thrower = std::ranges::find_if(process.threads, [](const Thread& thread) {
        return thread.is_throwing && is_out_of_memory(thread.exceptions[0]);
    });
    const auto& refused = process.collector.refused;
    const std::string refusal =
        refused ? fmt::format(" The GC has refused to allocate {}.", format_bytes(*refused)) : "";
    if (thrower != process.threads.end()) {
        out.push_back({"out-of-memory",
                       fmt::format("{} ran out of memory{}.{}{}", label_of(process, thrower->os_id),
                                   place_of_throw(*thrower), refusal, contents_text(process)),
                       {thrower->os_id}});
    } else if (refused) {
        out.push_back({"out-of-memory",
                       fmt::format("The process has run out of memory before.{}{}", refusal,
                                   contents_text(process)),
                       {}});
    } else if (process.cause.resident != 0) {
        out.push_back({"memory-size",
                       fmt::format("The dump was taken when {} were resident.{}",
                                   format_bytes(process.cause.resident), contents_text(process)),
                       {}});
    }
}

} // namespace clrscope::findings
