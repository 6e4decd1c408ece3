#pragma once

#include "heap/growth.h"
#include "heap/retainers.h"
#include "jobs/heaps.h"
#include "serve/recent.h"
#include "serve/table.h"

namespace clrscope::serve {

// The first rows of a query's result.
struct QueryResult {
    std::vector<std::string> columns;
    Json rows = Json::array();
    std::optional<uint64_t> count; // nothing if it was not run to its end
    Nanos time = 0;
};

// A heap that is asked again and again. It is read when it is first needed.
class ShownHeap {
public:
    explicit ShownHeap(std::function<jobs::OpenHeap()> open) : open_(std::move(open)) {}

    heap::Analysis& analysis() { return *opened_.get(open_).analysis; }

    // What takes a pass over all objects.
    Recent<heap::RetainerTree> trees{2};
    Recent<heap::Growth> growths{1};
    Recent<QueryResult> results{2};
    Recent<Json> answers{32};
    Lazy<heap::StringTotals> duplicates;
    Lazy<std::vector<heap::Statics>> statics;

private:
    std::function<jobs::OpenHeap()> open_;
    Lazy<jobs::OpenHeap> opened_;
};

struct Heaps {
    // Fails if there is none yet.
    std::shared_ptr<ShownHeap> shown() const;

    Current<ShownHeap> current;
    bool is_only_graph = false;
    // What is kept of earlier heaps, oldest first.
    using Baselines = std::vector<std::shared_ptr<const heap::Baseline>>;
    Current<const Baselines> baselines;
    // A query ends when this changes.
    std::atomic<uint64_t> query_number{0};
};

Json about_heaps(const Heaps& heaps);
void add_heap_routes(Heaps& heaps, Routes& routes);
void add_sql_routes(Heaps& heaps, Routes& routes);

// The objects of a type, an object with its members and what refers to it, and all static fields.
Json objects_json(ShownHeap& shown, const Request& request);
Json inside_json(ShownHeap& shown, const Request& request);
Json statics_json(ShownHeap& shown, const Request& request);
// What has grown since the earlier heap with the number `baseline`, or else the last.
Json growth_json(const Heaps& heaps, ShownHeap& shown, const Request& request);

// A page's numbers are doubles, so whole numbers beyond those become texts.
void spell_out_large_numbers(Json& json);

} // namespace clrscope::serve
