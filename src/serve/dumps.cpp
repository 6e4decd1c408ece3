#include "serve/dumps.h"

#include "reports/dump/dump_reports.h"

namespace clrscope::serve {
namespace {

constexpr size_t kFramesWithVariables = 100;

struct DumpPart {
    std::string_view name;
    inspect::Subject subject;
    void (*write)(const reports::DumpView&);
};

constexpr auto kDumpParts = std::to_array<DumpPart>({
    {"frames", inspect::Subject::Variables, nullptr},
    {"async", inspect::Subject::Awaits, reports::write_awaits},
    {"requests", inspect::Subject::Requests, reports::write_requests_in_flight},
    {"async-locals", inspect::Subject::AsyncLocals, reports::write_async_locals},
    {"exceptions", inspect::Subject::Exceptions, reports::write_dump_exceptions},
    {"threadpool", inspect::Subject::Pool, reports::write_pool},
    {"memory", inspect::Subject::Resident, reports::write_resident_memory},
});

} // namespace

Reading Dumps::read(const std::string& part, const std::string& thread) {
    const std::lock_guard one_at_a_time(reading_);
    if (part == "analyze") {
        return {jobs::diagnose(source_), {}};
    }
    const DumpPart* own = std::ranges::find(kDumpParts, part, &DumpPart::name);
    if (own == kDumpParts.end()) {
        fail("a dump has no part '{}'.", part);
    }
    Reading reading{
        {jobs::read_dump(
             source_,
             {.subject = own->subject, .wanted = thread, .most = kFramesWithVariables, .depth = 1}),
         {}},
        {}};
    if (own->write != nullptr) {
        own->write(
            {.dump = &reading.seen.dump, .out = nullptr, .json = true, .taken = &reading.json});
    }
    return reading;
}

std::shared_ptr<const Reading> Dumps::get(const std::string& part, const std::string& thread) {
    if (!is_live_) {
        return of_core_.get(part + " " + thread, [&] { return read(part, thread); });
    }
    const std::lock_guard lock(mutex_);
    const auto found = of_process_.find(part);
    if (found == of_process_.end()) {
        fail("that has not been read from the process yet. Read it first.");
    }
    return found->second;
}

void Dumps::keep(const std::string& part, Reading reading) {
    const std::lock_guard lock(mutex_);
    of_process_[part] = std::make_shared<const Reading>(std::move(reading));
}

void Dumps::read_anew(const std::string& part) {
    keep(part, read(part, ""));
}

void Dumps::look_for_deadlock() {
    const std::lock_guard one_at_a_time(reading_);
    jobs::Diagnosed seen{jobs::read_dump(source_, {inspect::Subject::Threads}), {}};
    findings::find_deadlocks(seen.dump.process, process::WaitGraph(seen.dump.process), seen.found);
    if (!seen.found.empty()) {
        keep("analyze", {std::move(seen), {}});
    }
}

Json Dumps::times() const {
    const std::lock_guard lock(mutex_);
    Json json = Json::object();
    for (const auto& [part, reading] : of_process_) {
        const heap::Origin& origin = reading->seen.dump.process.origin;
        json[part] = {{"time", origin.time}, {"pause", to_seconds(origin.pause)}};
    }
    return json;
}

} // namespace clrscope::serve
