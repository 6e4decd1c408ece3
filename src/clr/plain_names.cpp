#include "clr/plain_names.h"

#include "clr/generated_names.h"

namespace clrscope::clr {
namespace {

constexpr unsigned kDeepestNesting = 8;

} // namespace

void PlainNames::enter_type(Token type) {
    owner_.clear();
    origin_.clear();
    is_closure_ = false;
    append_type(type, 0);
}

void PlainNames::append_type(Token type, unsigned depth) {
    const TableNames names(*metadata_);
    if (const Token outer = names.type(type, raw_); outer != 0 && depth < kDeepestNesting) {
        append_type(outer, depth + 1);
        names.type(type, raw_);
    }
    const std::string_view name = part_of(raw_.view(), 0, raw_.view().rfind('`'));
    const auto generated = split_generated(name);
    is_closure_ = name.starts_with("<>c");
    if (generated && generated->suffix.starts_with('d')) {
        // Dots in the name of an explicit implementation became dashes.
        for (const char& letter : generated->origin) {
            origin_.append(letter == '-' ? "." : std::string_view(&letter, 1));
        }
    } else if (!is_closure_ && name != "<Module>") {
        const size_t dot = part_of(name, 0, name.find('<')).rfind('.') + 1;
        simple_type_.clear();
        simple_type_.append(without_file_prefix(part_of(name, dot)));
        owner_.append(part_of(name, 0, dot)).append(simple_type_.view()).append(".");
    }
}

const Name* PlainNames::method(Token method) {
    metadata_->string(metadata_->cell(Table::MethodDef, row_of(method), 3), raw_);
    if (is_state_machine() ? raw_.view() != "MoveNext"
                           : is_closure_ && !raw_.view().starts_with('<')) {
        return nullptr;
    }
    name_.clear();
    name_.append(owner_.view());
    append_member(is_state_machine() ? origin_.view() : raw_.view(), 0);
    return &name_;
}

void PlainNames::append_member(std::string_view raw, unsigned depth) {
    if (const auto generated = depth < kDeepestGenerated ? split_generated(raw) : std::nullopt) {
        const std::string_view suffix = generated->suffix;
        append_member(generated->origin, depth + 1);
        if (suffix.starts_with("b__")) {
            name_.append(".lambda#").append(part_of(suffix, suffix.rfind('_') + 1));
        } else if (suffix.starts_with("g__")) {
            name_.append(".").append(part_of(suffix, 3, suffix.find('|')));
        }
        return;
    }
    if (raw == ".ctor" || raw == ".cctor") {
        name_.append(raw == ".ctor" ? "" : "static ").append(simple_type_.view());
        return;
    }
    // An explicit implementation starts with its interface.
    const size_t start = raw.rfind('.') + 1;
    const std::string_view own = part_of(raw, start);
    const std::string_view accessor = part_of(own, 0, own.find('_'));
    append_without_type_arguments(name_, part_of(raw, 0, start));
    const auto* symbol = std::ranges::find_if(kOperators, [&](const auto& each) {
        return accessor == "op" && each.first == part_of(own, accessor.size() + 1);
    });
    if (symbol != kOperators.end()) {
        name_.append("operator ").append(symbol->second);
    } else if (accessor.size() + 1 < own.size() && std::ranges::count(kAccessors, accessor) != 0) {
        name_.append(part_of(own, accessor.size() + 1)).append(".").append(accessor);
    } else {
        name_.append(own);
    }
}

} // namespace clrscope::clr
