#include "reports/dump/dump_parts.h"

#include "base/short_text.h"
#include "process/stacks.h"
#include "reports/heap_parts.h"
#include "reports/json_report.h"
#include "reports/wording.h"

#include <fmt/format.h>

namespace clrscope::reports {
namespace {

using namespace process;

constexpr size_t kThreadsListed = 6;

// A run of frames without names in one library is one line.
std::vector<std::string> lines_of(const DumpView& view, const Stack& frames) {
    std::vector<std::string> lines;
    const auto text = [&](const Frame& frame) {
        const std::string name = frame_text(view.process(), frame);
        return !view.addresses
                   ? name
                   : fmt::format("{:>14}  {}",
                                 frame.address != 0 ? format_address(frame.address) : "", name);
    };
    size_t nameless = 0;
    for (const Run& run : fold_recursion(frames)) {
        const Frame& first = frames[run.start];
        const bool goes_on = !view.addresses && nameless != 0 && first.is_nameless &&
                             frames[run.start - 1].name == first.name;
        nameless = !first.is_nameless || run.repeats > 1 ? 0 : goes_on ? nameless + 1 : 1;
        if (goes_on) {
            lines.back() = fmt::format("{} ({} frames)", first.name, nameless);
        } else if (run.repeats == 1) {
            lines.push_back(text(first));
        } else {
            lines.push_back(fmt::format("{} times:", format_count(run.repeats)));
            for (const Frame& frame : std::span(frames).subspan(run.start, run.length)) {
                lines.push_back("| " + text(frame));
            }
        }
    }
    return lines;
}

} // namespace

const Fault* fault_of(const Process& process, const findings::Diagnosis& diagnosis) {
    return process.fault && diagnosis.threads == std::vector{process.cause.thread} ? &*process.fault
                                                                                   : nullptr;
}

Json registers_json(const Fault* fault) {
    Json json;
    for (const Register& each :
         fault != nullptr ? std::span(fault->registers) : std::span<const Register>()) {
        json[each.name] = format_address(each.value);
    }
    return json;
}

void write_registers(const DumpView& view, const Fault& fault) {
    constexpr size_t kInOneRow = 4;
    view.out->write("The registers at the fault\n");
    for (size_t at = 0; at < fault.registers.size(); ++at) {
        view.out->print("  {:>3} {:016x}{}", fault.registers[at].name, fault.registers[at].value,
                        (at + 1) % kInOneRow == 0 || at + 1 == fault.registers.size() ? "\n" : "");
    }
    view.out->write("\n");
}

void begin_dump_text(const DumpView& view) {
    view.out->print("{}\n", heap_title(view.process().origin));
    for (const heap::Gap& gap : view.process().gaps) {
        write_paragraph(*view.out, "! ", gap.message);
    }
    view.out->write("\n");
}

Json diagnoses_json(const Process& process, const findings::Diagnoses& found) {
    Json json = array_of(found, [&](const findings::Diagnosis& each) {
        return Json{
            {"kind", each.kind},
            {"message", each.message},
            {"threads",
             array_of(each.threads, [&](uint32_t id) { return name_of(*process.thread(id)); })},
            {"thread_ids", each.threads},
            {"about", each.is_certain ? "program" : "measurement"},
            {"registers", registers_json(fault_of(process, each))}};
    });
    for (const heap::Gap& gap : process.gaps) {
        json.push_back({{"kind", gap.kind},
                        {"message", gap.message},
                        {"threads", Json::array()},
                        {"thread_ids", Json::array()},
                        {"about", "measurement"}});
    }
    return json;
}

void end_dump_json(const DumpView& view, Json json, const findings::Diagnoses& found) {
    json["source"] = origin_json(view.process().origin);
    json["findings"] = diagnoses_json(view.process(), found);
    if (view.taken != nullptr) {
        *view.taken = std::move(json);
        return;
    }
    std::ranges::for_each(view.process().gaps, print_note, &heap::Gap::message);
    write_json(json, *view.out);
}

void write_left_out(const DumpView& view, uint64_t total, size_t most, std::string_view noun) {
    if (total > most) {
        view.out->print("and {}; -n shows more\n",
                        counted(total - most, fmt::format("more {}", noun)));
    }
}

void write_none(const DumpView& view, std::string_view claim) {
    view.out->print("{} {}.\n", view.process().gaps.empty() ? "No" : "In what could be read, no",
                    claim);
}

std::string frame_text(const Process& process, const Frame& frame) {
    const Module* library = frame.kind == FrameKind::Native && !frame.is_nameless
                                ? process.module(frame.module)
                                : nullptr;
    return library != nullptr ? fmt::format("{}!{}", base_name(library->path), place_of(frame))
                              : place_of(frame) + (frame.is_inlined ? " [inlined]" : "");
}

Json frame_json(const Process& process, const Frame& frame) {
    constexpr std::array<std::string_view, 4> kKinds{"managed", "native", "stub", "marker"};
    const Module* module = process.module(frame.module);
    return {{"name", frame.name},
            {"kind", kKinds.at(static_cast<size_t>(frame.kind))},
            {"inlined", frame.is_inlined},
            {"mine", is_of_program(frame)},
            {"module", module != nullptr ? Json(base_name(module->path)) : Json()},
            {"address", frame.address != 0 ? Json(format_address(frame.address)) : Json()},
            {"stack_pointer",
             frame.stack_pointer != 0 ? Json(format_address(frame.stack_pointer)) : Json()},
            {"il_offset", frame.il_offset < symbols::kEpilogue ? Json(frame.il_offset) : Json()},
            {"file", frame.line != 0 ? Json(frame.file) : Json()},
            {"line", frame.line != 0 ? Json(frame.line) : Json()}};
}

void write_stack(const DumpView& view, const Stack& frames, size_t indent, size_t most) {
    const std::vector<std::string> lines = lines_of(view, frames);
    for (const std::string& line : first_of(lines, most)) {
        view.out->print("{:{}}{}\n", "", indent, printable(line));
    }
    if (lines.size() > most) {
        view.out->print("{:{}}...\n", "", indent);
    }
}

Json frames_json(const Process& process, const Stack& frames) {
    return array_of(frames, [&](const Frame& frame) { return frame_json(process, frame); });
}

std::string thing_text(const ObjectSummary& thing) {
    if (thing.address == 0) {
        return "null";
    }
    return fmt::format("{:#x} {}{}", thing.address, thing.type,
                       !thing.text                     ? ""
                       : thing.type == "System.String" ? fmt::format(" \"{}\"", *thing.text)
                                                       : " " + *thing.text);
}

Json thing_json(const ObjectSummary& thing) {
    return thing.address == 0 ? Json()
                              : Json{{"address", format_address(thing.address)},
                                     {"type", thing.type},
                                     {"text", thing.text ? Json(*thing.text) : Json()}};
}

std::string thread_text(const Thread& thread) {
    const std::string managed = thread.managed_id != 0
                                    ? fmt::format("managed {}", thread.managed_id)
                                : process::has_frame(thread.frames, "[managed code]") ? "managed"
                                                                                      : "native";
    return thread.name.empty() ? fmt::format("thread {} ({})", thread.os_id, managed)
                               : fmt::format("'{}' ({}, {})", thread.name, thread.os_id, managed);
}

Json thread_json(const Process& process, uint32_t os_id) {
    const Thread* thread = process.thread(os_id);
    return thread == nullptr
               ? Json()
               : Json{{"os_id", os_id},
                      {"managed_id", thread->managed_id != 0 ? Json(thread->managed_id) : Json()},
                      {"name", thread->name.empty() ? Json() : Json(thread->name)}};
}

std::string list_of_threads(const Process& process, const std::vector<uint32_t>& threads) {
    std::vector<std::string> labels;
    for (const uint32_t thread : first_of(threads, kThreadsListed)) {
        labels.push_back(label_of(process, thread));
    }
    return fmt::format(
        "{}{}", fmt::join(labels, ", "),
        threads.size() > labels.size()
            ? fmt::format(" and {} more", format_count(threads.size() - labels.size()))
            : "");
}

} // namespace clrscope::reports
