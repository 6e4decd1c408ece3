#include "jobs/watching/archive.h"

#include "support/text.h"

namespace clrscope::jobs {
namespace {

std::map<std::string, std::unique_ptr<store::Sink>> sinks_of(const WatchRequest& request) {
    std::map<std::string, std::unique_ptr<store::Sink>> sinks;
    if (!request.clickhouse.empty()) {
        sinks["clickhouse"] = store::clickhouse_sink(request.clickhouse);
    }
    if (!request.pyroscope.empty()) {
        sinks["pyroscope"] = store::pyroscope_sink(request.pyroscope);
    }
    if (!request.otlp.empty()) {
        sinks["otlp"] = store::otlp_sink(request.otlp, request.version);
    }
    return sinks;
}

} // namespace

Archive::Archive(const WatchRequest& request) : Archive(request, sinks_of(request)) {}

Archive::Archive(const WatchRequest& request,
                 std::map<std::string, std::unique_ptr<store::Sink>> sinks)
    : window_(request.folder, request.size) {
    for (auto& [name, sink] : sinks) {
        spools_.emplace_back(layout().spool(name), request.spool_size,
                             std::min(request.period / 2, 30 * kSecond), std::move(sink));
    }
}

store::Journal::Take Archive::take() {
    return [this](const store::Segment& segment, const profile::Profile& piece) {
        window_.add(segment, piece, [&](const std::filesystem::path& file) {
            for (store::Spool& spool : spools_) {
                spool.add(segment, file);
            }
        });
        trim();
    };
}

bool Archive::close(const std::filesystem::path& journal) {
    try {
        store::Journal::close_left(journal, take());
        return true;
    } catch (const Error& error) {
        note("{} The rest of {} is stored later.", error.what(), journal.string());
        return false;
    }
}

void Archive::drain(Nanos deadline) {
    for (store::Spool& spool : spools_) {
        spool.drain(deadline);
    }
}

} // namespace clrscope::jobs
