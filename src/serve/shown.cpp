#include "serve/shown.h"

#include "reports/wording.h"

namespace clrscope::serve {

Routes routes_of(Shown& shown, bool is_live) {
    Routes routes;
    const bool has_recording = shown.recordings.current.get() != nullptr;
    const bool has_heap = is_live || shown.heaps.current.get();
    if (has_recording) {
        add_recording_routes(shown.recordings, routes);
    }
    if (has_heap) {
        add_heap_routes(shown.heaps, routes);
    }
    if (shown.dumps) {
        add_dump_routes(*shown.dumps, routes);
    }
    routes["about"] = [=, &shown](const Request&) {
        Json json{{"name", shown.name},
                  {"recording", has_recording ? about_recording(shown.recordings) : Json()},
                  {"heap", has_heap ? about_heaps(shown.heaps) : Json()},
                  {"dump", shown.dumps ? Json{{"times", shown.dumps->times()}} : Json()},
                  {"is_live", is_live},
                  {"exported", nullptr}};
        for (const reports::PartName& part : reports::kResidentPartNames) {
            json["resident_names"][std::string(part.key)] = part.label;
        }
        return json;
    };
    return routes;
}

} // namespace clrscope::serve
