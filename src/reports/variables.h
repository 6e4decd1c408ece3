#pragma once

#include "heap/variable.h"
#include "reports/json_parts.h"
#include "reports/text_table.h"

namespace clrscope::reports {

// With the address and the type of an object.
std::string variable_text(const heap::Variable& variable);
// Its name and its text, and under it those of its members that the text does not tell.
void add_variable_rows(TextTable& table, const heap::Variable& variable, size_t indent);
Json variable_json(const heap::Variable& variable);
// Of its fields and then its items.
Json members_json(const heap::Variable& variable);

} // namespace clrscope::reports
