#pragma once

// What `gc-run` says.

#include "formats/output.h"
#include "process/dump.h"
#include "wire/collector.h"

#include <memory>

namespace clrscope::reports {

struct CollectedProcess {
    uint32_t pid = 0;
    std::string program;
    std::shared_ptr<const wire::gc::Counts> counts;
    wire::gc::News last_news = wire::gc::News::Started;

    bool has_loaded() const { return counts->runtime != 0; }
    // "Shop (1234)".
    std::string label() const;
};

// A line each.
std::vector<std::string> collector_summary(const std::vector<CollectedProcess>& processes,
                                           wire::gc::Mode mode);
// Why the collector would not start. `runtime` is a folder, or empty.
std::string refusal_text(const CollectedProcess& process, const wire::gc::Message& message,
                         const std::string& runtime);

// The thread that tells of it is the one that did it.
bool has_guilty_stack(const wire::gc::Message& message);
void write_memory_bug(formats::Output& out, const CollectedProcess& process,
                      const wire::gc::Message& message, const process::Dump& dump);

} // namespace clrscope::reports
