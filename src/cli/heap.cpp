#include "cli/commands.h"
#include "heap/choice.h"
#include "jobs/heap_questions.h"
#include "jobs/heaps.h"
#include "reports/heap_reports.h"

namespace clrscope::cli {
namespace {

using inspect::Depth;
using reports::HeapView;

struct HeapArguments {
    jobs::HeapSource source;
    std::string method;
    std::string subject;
    std::string path;
    bool json = false;
    bool reachable = false;
    bool retained = false;
    bool values = false;
    uint32_t limit = 0;
    uint32_t depth = 1;

    jobs::HeapSource source_of(const std::string& target) const {
        using inspect::Method;
        return {target, source.files,
                method.empty() ? Method::ForkOrStop
                               : (method == "fork" ? Method::Fork : Method::Stop),
                nullptr, source.hides_values};
    }
};

using SharedHeap = std::shared_ptr<HeapArguments>;

void declare_reading(Options& options, HeapArguments& arguments) {
    options.file_choice(arguments.source.files);
    options.choice({"--method", "fork|stop", "Read a live process in this way only"},
                   arguments.method, {"fork", "stop"});
}

void declare_output(Options& options, HeapArguments& arguments, const std::string& rows) {
    options.flag("--json", arguments.json, "Print JSON");
    options.flag("--no-values", arguments.source.hides_values,
                 "Show no text of strings and no values of fields");
    if (!rows.empty()) {
        options.number({"-n,--limit", "N", "Show this many " + rows}, arguments.limit, UINT32_MAX);
    }
    declare_reading(options, arguments);
}

SharedHeap declare_heap(Options& options, const std::string& rows) {
    auto arguments = std::make_shared<HeapArguments>();
    options.required_text({"TARGET", " ", "A snapshot, a core, or the id or name of a process"},
                          arguments->source.target);
    declare_output(options, *arguments, rows);
    return arguments;
}

int show(const HeapArguments& arguments, Depth depth, bool with_values,
         const std::function<void(const HeapView&)>& write) {
    const jobs::OpenHeap opened =
        jobs::open_heap(arguments.source_of(arguments.source.target), depth, with_values);
    formats::Output out;
    write({opened.analysis.get(), &out, arguments.json, arguments.limit});
    out.flush();
    return 0;
}

auto simple(const std::string& rows, Depth depth, bool with_values,
            void (*write)(const HeapView&)) {
    return [=](Options options) -> Action {
        return [=, arguments = declare_heap(options, rows)] {
            return show(*arguments, depth, with_values, write);
        };
    };
}

Action heap_stats_command(Options options) {
    const SharedHeap arguments = declare_heap(options, "types");
    options.flag("--reachable", arguments->reachable, "Leave dead objects out");
    options.flag("--retained", arguments->retained, "Add what each type keeps alive, and findings");
    return [arguments] {
        const Depth depth = arguments->retained
                                ? Depth::Contents
                                : (arguments->reachable ? Depth::Graph : Depth::Totals);
        return show(*arguments, depth, false, [&](const HeapView& view) {
            reports::write_heap_stats(view, arguments->reachable, arguments->retained);
        });
    };
}

Action heap_objects_command(Options options) {
    const SharedHeap arguments = declare_heap(options, "objects");
    options.text({"TYPE", " ", "A type's name or its end; * matches anything (default: all)"},
                 arguments->subject);
    options.flag("--reachable", arguments->reachable, "Leave dead objects out");
    return [arguments] {
        return show(*arguments, Depth::Graph, false, [&](const HeapView& view) {
            const std::string pattern = arguments->subject.empty() ? "*" : arguments->subject;
            reports::write_heap_objects(view, choose_types(view.heap(), pattern),
                                        arguments->reachable);
        });
    };
}

void declare_depth(Options& options, HeapArguments& arguments) {
    constexpr uint32_t kDeepest = 100;
    options.number({"--depth", "N", "Open objects this many references deep (default 1)"},
                   arguments.depth, kDeepest);
}

Action heap_inspect_command(Options options) {
    const SharedHeap arguments = declare_heap(options, "items");
    options.required_text(
        {"OBJECT", " ", "An address, a static field, or a type for its object that retains most"},
        arguments->subject);
    options.text({"PATH", " ", "Fields and items to follow from there, like Lines[2].Product"},
                 arguments->path);
    declare_depth(options, *arguments);
    return [arguments] {
        return show(*arguments, Depth::Graph, true, [&](const HeapView& view) {
            heap::HeapValues values(view.heap());
            reports::write_heap_value(
                view, choose_value(*view.analysis, values, arguments->subject, arguments->path),
                arguments->depth);
        });
    };
}

Action heap_statics_command(Options options) {
    const SharedHeap arguments = declare_heap(options, "items");
    options.required_text({"TYPE", " ", "A type's name or its end; * matches anything"},
                          arguments->subject);
    declare_depth(options, *arguments);
    return [arguments] {
        return show(*arguments, Depth::Graph, true, [&](const HeapView& view) {
            reports::write_heap_statics(view, choose_statics(view.heap(), arguments->subject),
                                        arguments->depth);
        });
    };
}

Action heap_why_command(Options options) {
    const SharedHeap arguments = declare_heap(options, "paths");
    options.required_text({"SUBJECT", " ", "An address, or a type for all its objects"},
                          arguments->subject);
    return [arguments] {
        return show(*arguments, Depth::Graph, false, [&](const HeapView& view) {
            if (parse_address(arguments->subject)) {
                reports::write_paths_to_object(view,
                                               choose_object(*view.analysis, arguments->subject));
            } else {
                reports::write_paths_to_types(view, choose_types(view.heap(), arguments->subject));
            }
        });
    };
}

Action heap_dominators_command(Options options) {
    const SharedHeap arguments = declare_heap(options, "rows under each");
    options.text({"OBJECT", " ", "Start at this address, or at the largest object of this type"},
                 arguments->subject);
    return [arguments] {
        return show(*arguments, Depth::Graph, false, [&](const HeapView& view) {
            reports::write_heap_dominators(view,
                                           arguments->subject.empty()
                                               ? heap::kNoObject
                                               : choose_object(*view.analysis, arguments->subject));
        });
    };
}

Action heap_diff_command(Options options) {
    const auto arguments = std::make_shared<HeapArguments>();
    options.required_text({"OLD", " ", "A snapshot or a core"}, arguments->subject);
    options.required_text({"NEW", " ", "A later one, or the process as it is now"},
                          arguments->source.target);
    declare_output(options, *arguments, "types and paths");
    return [arguments] {
        const heap::Baseline before = heap::make_baseline(
            *jobs::open_heap(arguments->source_of(arguments->subject), Depth::Contents, false)
                 .analysis);
        return show(*arguments, Depth::Contents, false,
                    [&](const HeapView& view) { reports::write_heap_diff(view, before); });
    };
}

Action heap_verify_command(Options options) {
    return [arguments = declare_heap(options, "corrupt places")] {
        bool is_sound = false;
        show(*arguments, Depth::Graph, false,
             [&](const HeapView& view) { is_sound = reports::write_heap_verdict(view); });
        return is_sound ? 0 : 1;
    };
}

Action heap_sql_command(Options options) {
    const SharedHeap arguments = declare_heap(options, "");
    options.required_text({"QUERY", " ", "A SELECT over objects, refs, fields, roots and handles"},
                          arguments->subject);
    return [arguments] {
        heap::Query query(arguments->subject);
        return show(*arguments, Depth::Graph, query.needs_values(),
                    [&](const HeapView& view) { reports::write_query_result(view, query); });
    };
}

Action heap_batch_command(Options options) {
    const auto arguments = std::make_shared<HeapArguments>();
    options.required_text({"TARGET", " ", "A snapshot, a core, or the id or name of a process"},
                          arguments->source.target);
    declare_reading(options, *arguments);
    return
        [arguments] { return show(*arguments, Depth::Graph, true, jobs::answer_heap_questions); };
}

} // namespace

Action snapshot_command(Options options) {
    const auto arguments = std::make_shared<HeapArguments>();
    options.required_text({"PROCESS", " ", "A process id, a name from `clrscope ps`, or a core"},
                          arguments->source.target);
    options.text({"-o,--output", "FILE", "Where to write it (default: PROGRAM-TIME.clrheap)"},
                 arguments->subject);
    options.flag("--values", arguments->values, "Keep strings and fields too, secrets and all");
    declare_reading(options, *arguments);
    return [arguments] {
        jobs::take_snapshot(arguments->source_of(arguments->source.target), arguments->subject,
                            arguments->values);
        return 0;
    };
}

std::vector<Command> heap_commands() {
    return {
        {"heap stats", "Count objects and bytes by type", heap_stats_command},
        {"heap findings", "Look for known kinds of leaks and waste",
         simple("", Depth::Contents, false, reports::write_heap_findings)},
        {"heap dominators", "Show which objects retain most", heap_dominators_command},
        {"heap why", "Show the paths that keep objects alive", heap_why_command},
        {"heap diff", "Show what grew, and who holds it", heap_diff_command},
        {"heap objects", "List the objects of a type", heap_objects_command},
        {"heap inspect", "Show the fields and items of an object", heap_inspect_command},
        {"heap statics", "Show the static and thread-static fields of a type",
         heap_statics_command},
        {"heap strings", "List duplicate strings",
         simple("texts", Depth::Contents, true, reports::write_heap_strings)},
        {"heap regions", "Show generations, regions and free space",
         simple("regions", Depth::Graph, false, reports::write_heap_regions)},
        {"heap handles", "Count the GC handles",
         simple("rows", Depth::Graph, false, reports::write_heap_handles)},
        {"heap verify", "Look for corrupt objects", heap_verify_command},
        {"heap sql", "Query the heap with SQL", heap_sql_command},
        {"heap batch", "For programs: answer questions in JSON from stdin, a line each",
         heap_batch_command},
    };
}

} // namespace clrscope::cli
