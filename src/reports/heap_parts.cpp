#include "reports/heap_parts.h"

#include "reports/json_report.h"
#include "reports/wording.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

namespace clrscope::reports {
namespace {

using heap::ObjectId;

constexpr size_t kGlimpse = 80;
constexpr size_t kTextInJson = 4096;
constexpr size_t kStepsAtEachEnd = 15;

std::string time_text(uint64_t seconds) {
    constexpr uint64_t kYear10000 = 253'402'300'799;
    return fmt::format("{:%Y-%m-%d %H:%M:%S} UTC",
                       fmt::gmtime(static_cast<time_t>(std::min(seconds, kYear10000))));
}

std::string step_text(const heap::Heap& heap, const heap::Step& step, bool is_merged) {
    std::string text =
        step.field.empty() || step.field.starts_with('[') ? step.field : "." + step.field;
    text += step.repeats > 1 ? fmt::format(" ({} times)", format_count(step.repeats)) : "";
    text += text.empty() ? "" : "  ";
    if (!is_merged) {
        return text + object_text(heap, step.object);
    }
    text += heap.type(step.object).name;
    text += step.count > 1 ? fmt::format("  x {}", format_count(step.count)) : "";
    return step.loops.empty() ? text
                              : fmt::format("{}, each from another through {}", text,
                                            fmt::join(step.loops, " or "));
}

} // namespace

void need_more_than_graph(const heap::Heap& heap, std::string_view what) {
    if (heap.is_only_graph()) {
        fail("a .gcdump file holds a heap without {}. Take one with `clrscope snapshot`.", what);
    }
}

std::string heap_title(const heap::Origin& origin) {
    if (origin.source == heap::Source::Gcdump) {
        return printable(fmt::format("{}{}, from a .gcdump file{}",
                                     origin.program.empty() ? "A heap" : origin.program,
                                     origin.pid == 0 ? "" : fmt::format(" (pid {})", origin.pid),
                                     origin.time == 0 ? "" : " of " + time_text(origin.time)));
    }
    const std::string pause = format_time(origin.pause);
    return printable(
        fmt::format("{} (pid {}), .NET {}, {} GC, {}", origin.program, origin.pid, origin.runtime,
                    origin.has_server_gc ? "server" : "workstation",
                    origin.source == heap::Source::Core
                        ? "from a dump"
                        : fmt::format("{} for {} at {}",
                                      origin.source == heap::Source::Fork ? "paused" : "stopped",
                                      pause, time_text(origin.time))));
}

Json origin_json(const heap::Origin& origin) {
    constexpr std::array<std::string_view, 4> kSources{"fork", "stop", "core", "gcdump"};
    const bool is_gcdump = origin.source == heap::Source::Gcdump;
    const bool is_core = origin.source == heap::Source::Core;
    return {{"program", origin.program},
            {"pid", origin.pid},
            {"runtime", origin.runtime},
            {"gc", is_gcdump ? Json() : Json(origin.has_server_gc ? "server" : "workstation")},
            {"regions", is_gcdump ? Json() : Json(origin.has_regions)},
            {"method", kSources.at(static_cast<size_t>(origin.source))},
            {"time", is_core || origin.time == 0 ? Json() : Json(origin.time)},
            {"pause", is_core || is_gcdump ? Json() : Json(to_seconds(origin.pause))}};
}

void begin_heap_text(const HeapView& view, const Findings& found) {
    view.out->print("{}\n", heap_title(view.heap().origin));
    for (const heap::Gap& gap : view.heap().gaps) {
        write_paragraph(*view.out, "! ", gap.message);
    }
    for (const findings::Finding& finding : found) {
        write_paragraph(*view.out, "! ", finding.message);
    }
    view.out->write("\n");
}

void end_heap_json(const HeapView& view, Json json, const Findings& found) {
    Findings all = found;
    std::ranges::move(findings::gaps_as_findings(view.heap().gaps), std::back_inserter(all));
    json["source"] = origin_json(view.heap().origin);
    json["findings"] = array_of(all, finding_json);
    if (view.taken != nullptr) {
        *view.taken = std::move(json);
        return;
    }
    for (const findings::Finding& finding : all) {
        if (finding.is_about_measurement) {
            print_note(finding.message);
        }
    }
    write_json(json, *view.out);
}

void write_rest(const HeapView& view, uint64_t shown, uint64_t total, std::string_view noun) {
    if (total > shown) {
        view.out->print("and {}; -n shows more\n",
                        counted(total - shown, fmt::format("more {}", noun)));
    }
}

std::string signed_bytes(int64_t bytes) {
    return (bytes < 0 ? "-" : "+") + format_bytes(static_cast<uint64_t>(std::abs(bytes)));
}

std::string signed_count(int64_t count) {
    return (count < 0 ? "-" : "+") + format_count(static_cast<uint64_t>(std::abs(count)));
}

std::string glimpse(const heap::Heap& heap, ObjectId object) {
    if (heap.type(object).shape == heap::Shape::Plain) {
        return "";
    }
    const uint64_t length = heap.length(object);
    if (const auto text = heap::read_text(heap, object, kGlimpse)) {
        return length <= kGlimpse
                   ? fmt::format("\"{}\"", *text)
                   : fmt::format("\"{}\"... ({})", *text, counted(length, "character"));
    }
    return fmt::format(
        "({})",
        counted(length, heap.type(object).shape == heap::Shape::String ? "character" : "item"));
}

std::string object_text(const heap::Heap& heap, ObjectId object) {
    const std::string more = glimpse(heap, object);
    return fmt::format("{:#x} {}{}{}", heap.address(object), heap.type(object).name,
                       more.empty() ? "" : " ", more);
}

Json object_json(const heap::Heap& heap, ObjectId object) {
    if (object == heap::kNoObject) {
        return {};
    }
    Json json{{"address", format_address(heap.address(object))},
              {"type", heap.type(object).name},
              {"size", heap.size(object)}};
    if (heap.type(object).shape != heap::Shape::Plain) {
        json["length"] = heap.length(object);
    }
    if (const auto text = heap::read_text(heap, object, kTextInJson)) {
        json["text"] = *text;
    }
    return json;
}

void write_path(const HeapView& view, const heap::Path& path, bool is_merged, size_t indent) {
    const heap::Root& root = path.root;
    view.out->print("{:{}}{}{}{}{}\n", "", indent, printable(view.heap().root_name(root)),
                    root.is_pinned && root.kind == heap::RootKind::Stack ? ", pinned" : "",
                    root.is_interior ? ", pointing inside" : "",
                    root.thread == 0
                        ? ""
                        : fmt::format(", on {}thread {}",
                                      path.is_of_several_threads ? "several threads, such as " : "",
                                      root.thread));
    const size_t count = path.steps.size();
    for (size_t at = 0; at < count; ++at) {
        if (at < kStepsAtEachEnd || at + kStepsAtEachEnd >= count) {
            view.out->print("{:{}}  {}\n", "", indent,
                            printable(step_text(view.heap(), path.steps[at], is_merged)));
        } else if (at == kStepsAtEachEnd) {
            view.out->print("{:{}}  ({}, which --json has)\n", "", indent,
                            counted(count - 2 * kStepsAtEachEnd, "more step"));
        }
    }
}

Json path_json(const heap::Heap& heap, const heap::Path& path) {
    const heap::Root& root = path.root;
    return {
        {"count", path.count},
        {"bytes", path.bytes},
        {"retainer", object_json(heap, path.retainer)},
        {"shared", path.shared ? Json(*path.shared) : Json()},
        {"other_paths",
         array_of(path.others, [&](const heap::Path& other) { return path_json(heap, other); })},
        {"root",
         {{"kind", name_of(root.kind)},
          {"name", heap.texts[root.name]},
          {"thread", root.thread == 0 ? Json() : Json(root.thread)},
          {"several_threads", path.is_of_several_threads},
          {"pinned", root.is_pinned},
          {"interior", root.is_interior}}},
        {"steps", array_of(path.steps, [&](const heap::Step& step) {
             return Json{{"field", step.field.empty() ? Json() : Json(step.field)},
                         {"type", heap.type(step.object).name},
                         {"address", format_address(heap.address(step.object))},
                         {"count", step.count},
                         {"repeats", step.repeats},
                         {"loops", step.loops}};
         })}};
}

} // namespace clrscope::reports
