#pragma once

#include "clr/name_source.h"
#include "clr/names.h"

namespace clrscope::clr {

// Calls `visit(row, name, is_state_machine)` for the methods of a type, but for the plumbing of a
// closure or a state machine. The names are those that patterns are matched against: those of
// reports, without type arguments.
void for_each_plain_name(const Metadata& metadata, Token type, const auto& visit) {
    constexpr size_t kDeepestNesting = 9;
    std::array<Token, kDeepestNesting> nesting{};
    size_t depth = 0;
    Name text;
    for (Token each = type; each != 0 && depth < nesting.size();
         each = TableNames(metadata).type(each, text)) {
        nesting[depth++] = each;
    }
    MethodSpeller<Name> speller{.with_type_arguments = false};
    while (depth != 0) {
        TableNames(metadata).type(nesting[--depth], text);
        if (const auto name = part_of(text.view(), 0, text.view().rfind('`'));
            speller.enter(name)) {
            speller.owner.append(part_of(name, 0, namespace_size(name)));
            speller.owner.append(speller.simple_type.view()).append(".");
        }
    }
    const bool is_state_machine = !speller.origin.empty();
    for (auto [row, end] = metadata.members(row_of(type), Table::MethodDef); row < end; ++row) {
        const Name raw = metadata.name_of(make_token(Table::MethodDef, row));
        if (is_state_machine ? raw.view() == "MoveNext"
                             : !speller.is_closure || raw.view().starts_with('<')) {
            text.clear();
            speller.append_member(text.append(speller.owner.view()),
                                  (is_state_machine ? speller.origin : raw).view());
            visit(row, text, is_state_machine);
        }
    }
}

} // namespace clrscope::clr
