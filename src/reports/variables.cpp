#include "reports/variables.h"

namespace clrscope::reports {

using heap::Variable;

std::string variable_text(const Variable& variable) {
    return variable.form != Variable::Form::Object
               ? variable.text
               : fmt::format("{:#x} {}{}{}", variable.address, variable.type,
                             variable.text.empty() ? "" : " ", variable.text);
}

void add_variable_rows(TextTable& table, const Variable& variable, size_t indent) {
    table.add({std::string(indent, ' ') + variable.name, variable_text(variable)});
    if (variable.is_told_in_full) {
        return;
    }
    // A struct that is a collection has only the means to find its items.
    if (variable.form == Variable::Form::Object || !variable.is_collection) {
        for (const Variable& field : variable.fields) {
            add_variable_rows(table, field, indent + 2);
        }
    }
    for (const Variable& item : variable.items) {
        add_variable_rows(table, item, indent + 2);
    }
    if (variable.has_more) {
        table.add({std::string(indent + 2, ' ') + "...", "-n shows more"});
    }
}

Json variable_json(const Variable& variable) {
    const bool has_text = variable.form != Variable::Form::Unknown && !variable.text.empty();
    Json json{{"name", variable.name},
              {"type", variable.type.empty() ? Json() : Json(variable.type)},
              {"known", variable.form != Variable::Form::Unknown},
              {"display", has_text ? Json(variable.text) : Json()},
              {"address", variable.address != 0 ? Json(format_address(variable.address)) : Json()}};
    if (variable.count) {
        json["count"] = *variable.count;
    }
    if (!variable.fields.empty() || !variable.items.empty()) {
        json["members"] = members_json(variable);
    }
    return json;
}

Json members_json(const Variable& variable) {
    Json json = array_of(variable.fields, variable_json);
    for (const Variable& item : variable.items) {
        json.push_back(variable_json(item));
    }
    return json;
}

} // namespace clrscope::reports
