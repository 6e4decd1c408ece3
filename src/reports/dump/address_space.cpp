// Modules and raw memory.

#include "reports/dump/dump_parts.h"

namespace clrscope::reports {
namespace {

using namespace process;

std::string_view kind_of(const Module& module) {
    return !module.is_managed      ? "native"
           : module.is_emitted     ? "emitted"
           : module.is_precompiled ? "precompiled"
                                   : "il";
}

void write_extract(const DumpView& view, const Extract& extract) {
    const std::vector<Pointer>& pointers = view.dump->pointers;
    for (size_t at = 0; at < extract.bytes.size(); at += sizeof(Address)) {
        const Bytes row =
            Bytes(extract.bytes).subspan(at, std::min(sizeof(Address), extract.bytes.size() - at));
        std::string bytes;
        std::string letters;
        for (const uint8_t byte : row) {
            bytes += fmt::format("{:02x} ", byte);
            letters += byte > ' ' && byte <= '~' ? static_cast<char>(byte) : '.';
        }
        std::string meaning = row.size() == sizeof(Address)
                                  ? fmt::format("  {:#x}", ByteReader(row).fixed<Address>())
                                  : "";
        const auto pointer =
            std::ranges::lower_bound(pointers, extract.start + at, {}, &Pointer::place);
        if (pointer != pointers.end() && pointer->place == extract.start + at) {
            meaning =
                pointer->object.address != 0
                    ? "  " + thing_text(pointer->object)
                    : fmt::format("{} {}", meaning, frame_text(view.process(), pointer->code));
        }
        view.out->print("{:#x}  {:<24} {}{}\n", extract.start + at, bytes, letters,
                        printable(meaning));
    }
}

} // namespace

void write_modules(const DumpView& view) {
    std::vector<Module> modules = view.process().modules;
    std::ranges::stable_sort(modules, {}, [](const Module& module) {
        return std::pair(!module.is_managed, std::string_view(module.path));
    });
    if (view.json) {
        end_dump_json(view,
                      {{"modules", array_of(modules, [](const Module& module) {
                            return Json{
                                {"path", module.path},
                                {"kind", kind_of(module)},
                                {"address", format_address(module.base)},
                                {"size", module.size},
                                {"version", module.version.empty() ? Json() : Json(module.version)},
                                {"id", module.build_id.empty() ? Json() : Json(module.build_id)}};
                        })}});
        return;
    }
    begin_dump_text(view);
    TextTable table(*view.out, ">><<<", {"Address", "Size", "Kind", "Version", "Path"});
    for (const Module& module : modules) {
        table.add({module.base != 0 ? format_address(module.base) : "",
                   module.size != 0 ? format_bytes(module.size) : "", std::string(kind_of(module)),
                   module.version, module.path});
    }
    table.finish();
}

void write_memory(const DumpView& view, Address start, Address end) {
    const Dump& dump = *view.dump;
    if (view.json) {
        end_dump_json(view, {{"parts", array_of(dump.memory,
                                                [](const Extract& extract) {
                                                    return Json{
                                                        {"address", format_address(extract.start)},
                                                        {"bytes", to_hex(extract.bytes)}};
                                                })},
                             {"pointers", array_of(dump.pointers, [&](const Pointer& pointer) {
                                  return Json{{"address", format_address(pointer.place)},
                                              {"object", thing_json(pointer.object)},
                                              {"code", pointer.object.address == 0
                                                           ? frame_json(dump.process, pointer.code)
                                                           : Json()}};
                              })}});
        return;
    }
    begin_dump_text(view);
    const auto write_hole = [&](Address until) {
        if (start < until) {
            view.out->print("{:#x}  ({} that cannot be read)\n", start,
                            counted(until - start, "byte"));
        }
    };
    for (const Extract& extract : dump.memory) {
        write_hole(extract.start);
        write_extract(view, extract);
        start = extract.start + extract.bytes.size();
    }
    write_hole(end);
}

} // namespace clrscope::reports
