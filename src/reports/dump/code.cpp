// IL and machine code.

#include "reports/dump/dump_parts.h"
#include "reports/wording.h"

namespace clrscope::reports {
namespace {

using namespace process;

constexpr std::array<std::string_view, 3> kSources{"assembly", "dynamic", "profiler"};

// Prints the source line where it changes.
void write_line_change(const DumpView& view, const Frame& place, uint32_t& last) {
    if (place.line != 0 && std::exchange(last, place.line) != place.line) {
        view.out->print("  // {}:{}\n", printable(place.file), place.line);
    }
}

Json il_json(const MethodIl& method) {
    const symbols::IlListing& listing = method.listing;
    Json instructions = Json::array();
    for (size_t at = 0; at < listing.lines.size(); ++at) {
        const symbols::IlLine& line = listing.lines[at];
        const bool has_line = at < method.places.size() && method.places[at].line != 0;
        instructions.push_back({{"offset", line.offset},
                                {"opcode", line.opcode},
                                {"operand", line.operand.empty() ? Json() : Json(line.operand)},
                                {"line", has_line ? Json(method.places[at].line) : Json()}});
    }
    return {{"name", method.method.name},
            {"signature", method.signature},
            {"source", kSources.at(static_cast<size_t>(method.source))},
            {"lack", method.lack.empty() ? Json() : Json(method.lack)},
            {"size", listing.size},
            {"locals", method.locals},
            {"instructions", std::move(instructions)},
            {"clauses", listing.clauses},
            {"invalid", listing.invalid
                            ? Json{{"offset", *listing.invalid}, {"reason", listing.fault}}
                            : Json()}};
}

void write_method_il(const DumpView& view, const MethodIl& method) {
    constexpr std::array<std::string_view, 3> kRemarks{"", ", emitted at run time",
                                                       ", as a profiler has rewritten it"};
    const symbols::IlListing& listing = method.listing;
    view.out->print("{}\n",
                    printable(method.signature.empty() ? method.method.name : method.signature));
    view.out->print("  {}\n",
                    !method.lack.empty()
                        ? method.lack
                        : counted(listing.size, "byte") + " of IL" +
                              std::string(kRemarks.at(static_cast<size_t>(method.source))));
    for (size_t at = 0; at < method.locals.size(); ++at) {
        view.out->print("  local {}: {}\n", at, printable(method.locals[at]));
    }
    uint32_t last = 0;
    for (size_t at = 0; at < listing.lines.size(); ++at) {
        const symbols::IlLine& line = listing.lines[at];
        if (at < method.places.size()) {
            write_line_change(view, method.places[at], last);
        }
        view.out->print("{} {}: {}{}\n", listing.invalid == line.offset ? "!" : " ",
                        symbols::il_label(line.offset),
                        line.operand.empty() ? line.opcode : fmt::format("{:<11} ", line.opcode),
                        printable(line.operand));
    }
    for (const std::string& clause : listing.clauses) {
        view.out->print("  {}\n", printable(clause));
    }
    if (listing.invalid) {
        write_paragraph(
            *view.out, "! ",
            fmt::format("Invalid at {}: {}.", symbols::il_label(*listing.invalid), listing.fault));
    }
    view.out->write("\n");
}

Json code_json(const Process& process, const MachineCode& code) {
    return {{"name", code.function.name},
            {"lack", code.lack.empty() ? Json() : Json(code.lack)},
            {"cut", code.is_cut},
            {"instructions", array_of(code.instructions, [&](const MachineInstruction& each) {
                 return Json{{"address", format_address(each.place.address)},
                             {"bytes", each.bytes},
                             {"text", each.text},
                             {"line", each.place.line != 0 ? Json(each.place.line) : Json()},
                             {"target", each.target.name.empty()
                                            ? Json()
                                            : frame_json(process, each.target)}};
             })}};
}

void write_function_code(const DumpView& view, const MachineCode& code) {
    Frame head = code.function;
    head.line = 0;
    view.out->print("{}\n", printable(frame_text(view.process(), head)));
    uint32_t last = 0;
    for (const MachineInstruction& each : code.instructions) {
        write_line_change(view, each.place, last);
        const bool is_asked = &each != code.instructions.data() &&
                              code.function.address - each.place.address < each.bytes.size() / 2;
        view.out->print("{} {:#x}  {:<20}  {}{}\n", is_asked ? ">" : " ", each.place.address,
                        each.bytes, each.text,
                        each.target.name.empty() ? "" : "  ; " + printable(each.target.name));
    }
    if (!code.lack.empty() || code.is_cut) {
        write_paragraph(*view.out, "  ", code.lack.empty() ? "..." : code.lack);
    }
    view.out->write("\n");
}

} // namespace

void write_il(const DumpView& view) {
    const Matches<MethodIl>& matches = view.dump->il;
    if (view.json) {
        end_dump_json(view,
                      {{"count", matches.count}, {"methods", array_of(matches.shown, il_json)}});
        return;
    }
    begin_dump_text(view);
    for (const MethodIl& method : matches.shown) {
        write_method_il(view, method);
    }
    write_left_out(view, matches.count, matches.shown.size(), "method");
}

void write_machine_code(const DumpView& view) {
    const Matches<MachineCode>& matches = view.dump->machine_code;
    if (view.json) {
        end_dump_json(view, {{"count", matches.count},
                             {"functions", array_of(matches.shown, [&](const MachineCode& code) {
                                  return code_json(view.process(), code);
                              })}});
        return;
    }
    begin_dump_text(view);
    for (const MachineCode& code : matches.shown) {
        write_function_code(view, code);
    }
    write_left_out(view, matches.count, matches.shown.size(), "method");
}

} // namespace clrscope::reports
