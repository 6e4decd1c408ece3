// The reports about what is in an object or in static fields.

#include "reports/heap_parts.h"
#include "reports/variables.h"

#include <cmath>

namespace clrscope::reports {
namespace {

using heap::Variable;
using Form = Variable::Form;

constexpr size_t kItemRows = 25;
constexpr size_t kCharactersPerRow = 400;

struct ScalarJson {
    Json operator()(heap::Unknown) const { return {{"unknown", true}}; }
    Json operator()(const heap::Digits& digits) const { return digits.text; }
    Json operator()(double value) const {
        return std::isfinite(value) ? Json(value) : Json(fmt::format("{}", value));
    }
    Json operator()(const auto& value) const { return value; }
};

// Values as SQL has them: an enumeration is a number, and a struct is its fields.
class ExactValues {
public:
    explicit ExactValues(const heap::Heap& heap) : heap_(&heap) {}

    Json value(const Variable& variable) const {
        if (variable.form == Form::Object) {
            Json json = object_json(*heap_, heap_->object_at(variable.address));
            if (!variable.fields.empty() || variable.is_collection) {
                add_contents(variable, json);
            }
            return json;
        }
        return variable.form == Form::Struct ? fields(variable)
               : variable.form == Form::Null ? Json()
                                             : std::visit(ScalarJson(), variable.value);
    }

    void add_contents(const Variable& variable, Json& json) const {
        if (variable.fields.size() == 1 && variable.fields[0].name.empty()) {
            json["value"] = value(variable.fields[0]);
        } else {
            json["fields"] = fields(variable);
        }
        if (variable.is_collection) {
            json["count"] = variable.count ? Json(*variable.count) : Json();
            json["items"] = array_of(variable.items, [&](const Variable& item) {
                return item.key.empty() ? value(item)
                                        : Json{{"key", value(item.key[0])}, {"value", value(item)}};
            });
        }
    }

private:
    Json fields(const Variable& variable) const {
        Json json = Json::object();
        add_fields(variable, "", json);
        return json;
    }

    void add_fields(const Variable& variable, const std::string& outer, Json& json) const {
        for (const Variable& field : variable.fields) {
            const std::string path =
                outer + (outer.empty() || field.name.starts_with('[') ? "" : ".") + field.name;
            if (field.form == Form::Struct) {
                add_fields(field, path, json);
                continue;
            }
            // A class may hide a private field of its base, which lies before its own.
            std::string name = path;
            for (int number = 2; json.contains(name); ++number) {
                name = fmt::format("{}:{}", path, number);
            }
            json[name] = value(field);
        }
    }

    const heap::Heap* heap_;
};

void write_rows(const HeapView& view, const std::vector<Variable>& rows,
                std::vector<std::string> titles) {
    TextTable table(*view.out, "<<", std::move(titles));
    for (const Variable& row : rows) {
        add_variable_rows(table, row, 0);
    }
    table.finish();
}

void write_members(const HeapView& view, const Variable& variable) {
    if (!variable.fields.empty()) {
        view.out->write("\n");
        write_rows(view, variable.fields, {"FIELD", "VALUE"});
    }
    if (variable.is_collection) {
        view.out->write("\n");
        write_rows(view, variable.items,
                   {variable.count       ? counted(*variable.count, "item")
                    : view.heap().values ? "The first items"
                                         : "The items that hold a reference",
                    ""});
        view.out->write(variable.has_more ? "-n shows more\n" : "");
    }
}

void write_lack_of_values(const HeapView& view) {
    if (!view.heap().values) {
        view.out->print("{}\n", view.heap().is_only_graph() ? kNoFields : kNoValues);
    }
}

void write_object_head(const HeapView& view, heap::ObjectId object, const Variable& variable) {
    const heap::Heap& heap = view.heap();
    const uint64_t retained = view.analysis->dominators().retained[object];
    view.out->print("{:#x} {}: {}{}, {}\n", variable.address, printable(variable.type),
                    format_bytes(heap.size(object)), generation_text(heap, object, " in "),
                    retained == 0 ? "dead" : "retains " + format_bytes(retained));
    write_lack_of_values(view);
    if (heap.type(object).shape == heap::Shape::String) {
        const size_t most = view.most(kItemRows) * kCharactersPerRow;
        view.out->print("{}\n{}\n{}", counted(heap.length(object), "character"),
                        printable(heap::read_text(heap, object, most).value_or("")),
                        heap.values && heap.length(object) > most ? "-n shows more\n" : "");
    } else if (!variable.text.empty() &&
               (!variable.is_collection || variable.text.ends_with('"'))) {
        view.out->print("{}\n", printable(variable.text));
    }
}

std::vector<Variable> variables_of(heap::HeapValues& values, const heap::Statics& statics,
                                   heap::Extent extent) {
    std::vector<Variable> all;
    all.reserve(statics.fields.size());
    for (const heap::StaticField& field : statics.fields) {
        all.push_back(heap::describe(field.name, values[field], extent));
    }
    return all;
}

Variable variable_at(const heap::PathEnd& end, heap::Extent extent) {
    return end.count ? Variable{"", "int", Form::Scalar, *end.count, std::to_string(*end.count)}
                     : heap::describe("", end.place, extent);
}

Json tree_json(const heap::Heap& heap, const Variable& variable) {
    constexpr std::array kForms{"unknown", "null", "scalar", "struct", "object"};
    const auto of_inner = [&](const Variable& inner) { return tree_json(heap, inner); };
    Json json{{"name", variable.name},
              {"form", kForms.at(static_cast<size_t>(variable.form))},
              {"type", variable.type},
              {"display", variable.text}};
    const heap::ObjectId object = heap.object_at(variable.address);
    if (variable.form == Form::Scalar) {
        json["value"] = std::visit(ScalarJson(), variable.value);
    } else if (variable.form == Form::Struct) {
        json["fields"] = array_of(variable.fields, of_inner);
    } else if (variable.form == Form::Object && object != heap::kNoObject) {
        json["address"] = format_address(variable.address);
        json["size"] = heap.size(object);
        if (const auto text = heap::read_text(heap, object, heap.length(object))) {
            json["value"] = *text;
        }
    }
    if (variable.is_collection) {
        json["count"] = variable.count ? Json(*variable.count) : Json();
        json["items"] = array_of(variable.items, of_inner);
    }
    if (!variable.key.empty()) {
        json["key"] = of_inner(variable.key[0]);
    }
    return json;
}

} // namespace

Json value_tree_json(const heap::Heap& heap, const heap::PathEnd& end, size_t items) {
    return tree_json(heap,
                     variable_at({end.place.content(), end.count}, {items != 0 ? 1U : 0U, items}));
}

void write_heap_value(const HeapView& view, const heap::PathEnd& end, uint32_t depth) {
    const heap::Heap& heap = view.heap();
    const heap::ObjectId object = heap.object_at(end.place.address());
    const Variable variable = variable_at(end, {depth, view.most(kItemRows)});
    if (!view.json) {
        begin_heap_text(view);
        if (object != heap::kNoObject) {
            write_object_head(view, object, variable);
        } else {
            write_lack_of_values(view);
            view.out->print("{}\n", printable(variable.text));
        }
        return write_members(view, variable);
    }
    Json json = variable_json(variable);
    json.erase("name");
    if (object != heap::kNoObject) {
        json.update(placed_object_json(*view.analysis, object));
        if (const auto text = heap::read_text(heap, object, heap.length(object))) {
            json["text"] = *text;
        }
    }
    json["has_values"] = heap.values != nullptr;
    if (variable.form >= Form::Struct) {
        ExactValues(heap).add_contents(variable, json);
    } else {
        json["value"] = ExactValues(heap).value(variable);
    }
    end_heap_json(view, json);
}

void write_heap_statics(const HeapView& view, const std::vector<heap::Statics>& all,
                        uint32_t depth) {
    heap::HeapValues values(view.heap());
    const heap::Extent extent{depth - 1, view.most(kItemRows)};
    if (view.json) {
        const auto convert = [&](const heap::Statics& statics) {
            Variable whole{""};
            whole.fields = variables_of(values, statics, extent);
            Json json{{"name", statics.type.usual},
                      {"thread", statics.thread != 0 ? Json(statics.thread) : Json()},
                      {"initialized", !statics.awaits_initializer},
                      {"members", members_json(whole)}};
            ExactValues(view.heap()).add_contents(whole, json);
            return json;
        };
        return end_heap_json(view, {{"has_values", view.heap().values != nullptr},
                                    {"types", array_of(all, convert)}});
    }
    begin_heap_text(view);
    if (view.heap().statics.empty()) {
        view.out->write("The snapshot has only the static fields that refer to an object. Take one "
                        "with --values to see all.\n\n");
    }
    for (const heap::Statics& statics : all) {
        view.out->print("{}{}\n", printable(statics.type.usual),
                        statics.thread != 0 ? fmt::format(", on thread {}", statics.thread)
                        : statics.awaits_initializer
                            ? ", whose static constructor has not run to its end"
                            : "");
        write_rows(view, variables_of(values, statics, extent), {"FIELD", "VALUE"});
        view.out->write(&statics != &all.back() ? "\n" : "");
    }
}

} // namespace clrscope::reports
