#include "serve/view.h"

#include "base/short_text.h"
#include "formats/output.h"
#include "jobs/analyse.h"
#include "jobs/targets.h"
#include "os/child.h"
#include "os/descriptors.h"
#include "os/signals.h"
#include "serve/live.h"
#include "serve/server.h"

#include <nlohmann/json.hpp>

namespace clrscope::serve {
namespace {

std::shared_ptr<Recording> open_recording(const std::string& path, const store::Query& query,
                                          const ViewRequest& request) {
    return std::make_shared<Recording>(jobs::read_profile({path,
                                                           {},
                                                           request.recording.symbols,
                                                           false,
                                                           request.salvage,
                                                           formats::EventUse::None,
                                                           query}));
}

void open_baseline(const ViewRequest& request, Shown& shown) {
    if (!jobs::holds_heap(request.baseline)) {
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
    shown.name = base_name(path).empty() ? path : base_name(path);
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
            shown.dumps.set(std::make_shared<const jobs::Diagnosed>(
                jobs::diagnose({path, request.files, request.recording.symbols, ""})));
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

Routes routes_of(Shown& shown, Live* live) {
    Routes routes;
    const bool has_recording = shown.recordings.current.get() != nullptr;
    const bool has_heap = live != nullptr || shown.heaps.current.get();
    const bool has_dump = live != nullptr || shown.dumps.get();
    if (has_recording) {
        for (const auto add :
             {add_summary_routes, add_tree_routes, add_function_routes, add_timeline_routes}) {
            add(shown.recordings, routes);
        }
    }
    if (has_heap) {
        add_heap_routes(shown.heaps, routes);
        add_sql_routes(shown.heaps, routes);
    }
    if (has_dump) {
        add_dump_routes(shown.dumps, routes);
    }
    if (live != nullptr) {
        live->add_routes(routes);
    }
    routes["about"] = [=, &shown](const Request&) {
        return Json{{"name", shown.name},
                    {"recording",
                     has_recording ? about_recording(*shown.recordings.current.get()) : Json()},
                    {"has_baseline", shown.recordings.baseline != nullptr},
                    {"heap", has_heap ? about_heaps(shown.heaps) : Json()},
                    {"dump", has_dump ? Json{{"taken", shown.dumps.get() != nullptr}} : Json()},
                    {"live", live != nullptr ? live->about() : Json()}};
    };
    return routes;
}

// Ctrl-Z must not leave the process stopped, so it waits for a snapshot under way.
void wait_for_end(const os::Signals& signals, Live* live) {
    while (true) {
        os::Waitable stop{signals.fd()};
        if (live != nullptr) {
            live->record_until(stop);
        }
        os::wait_for_any({&stop, 1});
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
    server.serve(routes_of(shown, process));
    formats::Output out;
    out.print("{}\n", server.address());
    out.flush();
    const bool has_browser =
        !request.no_browser && os::open_browser(server.single_use_address(), signals);
    note("{} {} until Ctrl-C{}", is_live ? "recording and showing" : "showing", shown.name,
         has_browser ? "" : ": open that address in a browser");
    wait_for_end(signals, process);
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
