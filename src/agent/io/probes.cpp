#include "agent/io/probes.h"

#include "agent/agent.h"
#include "agent/calls/main_profiler.h"
#include "agent/io/probe_search.h"
#include "agent/module_image.h"

#include <bit>

namespace clrscope::agent::probes {
namespace {

using wire::IoCoverage;

struct Installed {
    clr::ModuleId module = 0; // zero for a free place
    size_t client = 0;
    FoundProbe found = {};
};

// Enough for a few copies of each client.
constexpr size_t kMostProbes = 160;

constinit std::array<std::atomic<int32_t>, 2> g_listeners{}; // by Use
constinit Mutex g_mutex;
constinit std::array<Installed, kMostProbes> g_installed{};
constinit Coverages g_coverages{};

Use use_of(size_t client) {
    return client == static_cast<size_t>(bcl::Client::RuntimeAsync) ? Use::Awaits : Use::Operations;
}

std::atomic<int32_t>& listeners_of(Use use) {
    return g_listeners[static_cast<size_t>(use)];
}

[[gnu::noinline]] void probe(uint64_t number, uint32_t key, Address object) {
    const auto mark = std::bit_cast<ProbeMark>(number);
    // That of a reader which has let go of its command.
    if (key != 0) {
        Agent::get()->notify(ProbeCall{mark.io, mark.client,
                                       mark.is_start ? std::nullopt : std::optional(mark.step), key,
                                       object, address_of(__builtin_dwarf_cfa())});
    }
}

Installed* find(const Lock&, clr::ModuleId module, clr::Token method) {
    auto* found = std::ranges::find_if(g_installed, [&](const Installed& each) {
        return each.module == module && (method == 0 || each.found.method == method);
    });
    return found != g_installed.end() ? found : nullptr;
}

bool find_in_image(const clr::ModuleInfo& info, size_t client, Vec<FoundProbe>& found) {
    return with_metadata_of(info, [&](Memory& memory, const clr::Metadata& metadata) {
        return find_probes(memory, metadata, static_cast<bcl::Client>(client), found);
    });
}

} // namespace

void search(clr::ProfilerInfo runtime, Use use, clr::ModuleId module, clr::MethodList& out) {
    clr::Path path;
    const auto info = runtime.module_info(module, &path);
    const auto client =
        static_cast<size_t>(std::ranges::find(bcl::kClientLibraries, base_name(path.view())) -
                            bcl::kClientLibraries.begin());
    if (!info || client == bcl::kClientLibraries.size() || use_of(client) != use) {
        return;
    }
    const Lock lock(g_mutex);
    if (find(lock, module, 0) != nullptr) {
        return;
    }
    const bool is_known = client < bcl::kProbedClients && !info->has(clr::ModuleInfo::kCollectible);
    if (is_known && !g_main_profiler.is_loaded()) {
        g_coverages[client] = IoCoverage::NoMainSlot;
        return;
    }
    Vec<FoundProbe> found;
    const auto room = static_cast<size_t>(std::ranges::count(g_installed, 0U, &Installed::module));
    if (!is_known || !find_in_image(*info, client, found) || found.size() > room) {
        g_coverages[client] = IoCoverage::NotSupported;
        return;
    }
    if (g_coverages[client] != IoCoverage::NotSupported) {
        g_coverages[client] = IoCoverage::Recorded;
    }
    for (const FoundProbe& each : found) {
        *find(lock, 0, 0) = {module, client, each};
        out.add(module, each.method);
    }
}

void request(const clr::MethodList& methods) {
    if (!g_main_profiler.rejit().request(methods)) {
        forget(methods);
    }
}

void forget(const clr::MethodList& methods) {
    const Lock lock(g_mutex);
    for (size_t index = 0; index < methods.size(); ++index) {
        if (Installed* installed = find(lock, methods.modules[index], methods.tokens[index])) {
            g_coverages[installed->client] = IoCoverage::NotRequested;
            *installed = {};
        }
    }
}

Coverages coverages() {
    const Lock lock(g_mutex);
    return g_coverages;
}

void add_listener(Use use) {
    ++listeners_of(use);
}

void remove_listener(Use use) {
    --listeners_of(use);
}

bool give_body(clr::ModuleId module, clr::Token method, clr::ComPointer control) {
    FoundProbe found;
    {
        const Lock lock(g_mutex);
        const Installed* installed = find(lock, module, method);
        if (installed == nullptr) {
            return false;
        }
        found = installed->found;
        found.probe.is_on = address_of(&listeners_of(use_of(installed->client)));
    }
    found.probe.function = reinterpret_cast<Address>(probe);
    const bool is_given =
        g_main_profiler.rejit().give_probed_body(module, method, found.probe, found.scope, control);
    if (!is_given) {
        note_failure(module, method);
    }
    return is_given;
}

void note_failure(clr::ModuleId module, clr::Token method) {
    const Lock lock(g_mutex);
    if (const Installed* installed = method != 0 ? find(lock, module, method) : nullptr) {
        g_coverages[installed->client] = IoCoverage::NotSupported;
    }
}

void revert_others(const clr::MethodList& methods) {
    g_main_profiler.rejit().revert(methods);
    clr::MethodList probed;
    {
        const Lock lock(g_mutex);
        for (const Installed& each : g_installed) {
            if (each.module != 0) {
                probed.add(each.module, each.found.method);
            }
        }
    }
    request(probed);
}

} // namespace clrscope::agent::probes
