#pragma once

#include "heap/growth.h"
#include "heap/retainers.h"
#include "jobs/heaps.h"
#include "serve/recent.h"
#include "serve/request.h"

#include <nlohmann/json.hpp>

namespace clrscope::serve {

// A heap that is asked again and again. It is read when it is first needed.
class ShownHeap {
public:
    explicit ShownHeap(std::function<jobs::OpenHeap()> open) : open_(std::move(open)) {}

    heap::Analysis& analysis() { return *opened_.get(open_).analysis; }
    std::shared_ptr<const heap::RetainerTree> retainers(heap::ObjectId start);
    // For answers that take a pass over all objects.
    Json remembered(const std::string& key, const std::function<Json()>& make);

private:
    std::function<jobs::OpenHeap()> open_;
    Lazy<jobs::OpenHeap> opened_;
    Recent<heap::RetainerTree> trees_{2};
    Recent<Json> answers_{32};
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
// An object with its fields, its items and what refers to it.
Json inside_json(ShownHeap& shown, const Request& request);
void add_heap_routes(Heaps& heaps, Routes& routes);
void add_sql_routes(Heaps& heaps, Routes& routes);

// A page's numbers are doubles, so whole numbers beyond those become texts.
void spell_out_large_numbers(Json& json);

} // namespace clrscope::serve
