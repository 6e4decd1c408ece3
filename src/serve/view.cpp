#include "serve/view.h"

#include "base/short_text.h"
#include "formats/output.h"
#include "jobs/analyse.h"
#include "jobs/targets.h"
#include "os/child.h"
#include "os/descriptors.h"
#include "os/line_input.h"
#include "os/signals.h"
#include "serve/live.h"
#include "serve/server.h"

#include <nlohmann/json.hpp>

namespace clrscope::serve {
namespace {

std::string short_name(const std::string& path) {
    return base_name(path).empty() ? path : std::string(base_name(path));
}

std::shared_ptr<Recording> open_recording(const std::string& path, const store::Query& query,
                                          const ViewRequest& request) {
    return std::make_shared<Recording>(jobs::read_profile({.path = path,
                                                           .filter = {},
                                                           .symbols = request.recording.symbols,
                                                           .salvage = request.salvage,
                                                           .query = query}),
                                       outer_filter(request));
}

void open_baseline(const ViewRequest& request, Shown& shown) {
    if (!jobs::holds_heap(request.baseline)) {
        shown.recordings.baseline_name = short_name(request.baseline);
        shown.recordings.baseline = open_recording(
            request.baseline, request.query.overruled_by(request.old_query), request);
        return;
    }
    const jobs::OpenHeap old =
        jobs::open_heap({request.baseline, request.files}, inspect::Depth::Graph, false);
    shown.heaps.baselines.set(std::make_shared<const Heaps::Baselines>(
        1, std::make_shared<heap::Baseline>(heap::make_baseline(*old.analysis))));
}

void open_file(const ViewRequest& request, Shown& shown) {
    const std::string& path = request.target;
    shown.name = short_name(path);
    if (!jobs::holds_heap(path)) {
        shown.recordings.current.set(open_recording(path, request.query, request));
    } else {
        shown.heaps.current.set(std::make_shared<ShownHeap>([&] {
            return jobs::open_heap({path, request.files}, inspect::Depth::Contents, true);
        }));
        // A core's threads are worth seeing also if its heap is large, or not in it.
        const auto kind = jobs::open_file(path).kind;
        shown.heaps.is_only_graph = kind == jobs::TargetFile::Kind::Gcdump;
        if (kind == jobs::TargetFile::Kind::Core) {
            shown.dumps = std::make_unique<Dumps>(
                jobs::DumpSource{path, request.files, request.recording.symbols, ""}, false);
            shown.dumps->get("analyze");
        } else {
            shown.heaps.shown()->analysis();
        }
    }
}

void check_file_request(const ViewRequest& request) {
    if (request.recording.sampling.asks_for_any() || request.duration ||
        !request.recording.output.empty()) {
        throw UsageError(fmt::format("{} is a file, so nothing is recorded. Leave out -d, -o and "
                                     "the flags that say what to record.",
                                     request.target));
    }
    if (!request.baseline.empty() && os::open_regular_file(request.target) &&
        os::open_regular_file(request.baseline) &&
        jobs::holds_heap(request.target) != jobs::holds_heap(request.baseline)) {
        throw UsageError("--baseline must be of the same kind: a recording for a recording, and a "
                         "snapshot or a core for either of those.");
    }
}

// Ctrl-Z must not leave the process stopped, so it waits for a snapshot under way.
void wait_for_end(const os::Signals& signals, Live* live, bool is_controlled) {
    for (os::LineInput input; input.is_open();) {
        std::array<os::Waitable, 2> stop{
            {{signals.fd()}, {is_controlled ? os::LineInput::fd() : -1}}};
        if (live != nullptr) {
            live->record_until(stop);
        }
        os::wait_for_any(stop);
        if (stop[1].is_ready) {
            input.read_some();
        }
        const auto signal = signals.take();
        if (signal && !signal->asks_to_suspend) {
            return;
        }
        if (signal) {
            const auto lock = live != nullptr ? live->hands_off() : std::unique_lock<std::mutex>();
            os::suspend_own_process();
        }
    }
}

} // namespace

profile::Filter outer_filter(const ViewRequest& request) {
    // `report` tells the program's overloads apart. `diff` does not, as a side may have only one.
    return {.overloads = request.baseline.empty() ? std::optional("") : std::nullopt,
            .group_by = request.group_by};
}

void view(const ViewRequest& request) {
    const bool is_live = !jobs::is_store(request.target) && jobs::names_a_process(request.target);
    if (request.old_query.limits_anything() && request.baseline.empty()) {
        throw UsageError("--old-label, --old-since and --old-until choose the baseline. Name its "
                         "store with --baseline.");
    }
    jobs::check_query(request.old_query, request.baseline);
    jobs::check_query(request.query,
                      jobs::is_store(request.baseline) ? request.baseline : request.target);
    if (!is_live) {
        check_file_request(request);
    }
    os::raise_descriptor_limit();
    Shown shown;
    std::optional<Live> live;
    Server server(static_cast<uint16_t>(request.port));
    shown.recordings.sources =
        std::make_unique<symbols::SourceFinder>(request.sources, request.recording.symbols);
    if (!request.baseline.empty()) {
        open_baseline(request, shown);
    }
    if (is_live) {
        live.emplace(request, shown);
    } else {
        open_file(request, shown);
    }
    // Before any thread starts, so that all of them block these.
    const os::Signals signals(os::Signals::EndingOrSuspending);
    Live* process = live ? &*live : nullptr;
    Routes routes = routes_of(shown, is_live);
    if (live) {
        live->add_routes(routes);
    }
    server.serve(std::move(routes));
    formats::Output out;
    out.print("{}\n", server.address());
    out.flush();
    const bool has_browser =
        !request.no_browser && os::open_browser(server.single_use_address(), signals);
    note("{} {} until Ctrl-C{}", live && live->is_recorded() ? "recording and showing" : "showing",
         shown.name, has_browser ? "" : ": open that address in a browser");
    wait_for_end(signals, process, request.is_controlled);
    std::unique_lock<std::mutex> lock;
    if (live) {
        live->finish_recording();
        lock = live->hands_off();
    }
    if (!request.recording.output.empty()) {
        note("wrote {}", request.recording.output);
    }
    _exit(0);
}

} // namespace clrscope::serve
