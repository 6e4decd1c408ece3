#pragma once

// The names that patterns for methods are matched against: those of reports, without type
// arguments.

#include "clr/name_source.h"

namespace clrscope::clr {

// `out` is any text with `append`. The signs of an operator are no brackets.
void append_without_type_arguments(auto& out, std::string_view name) {
    const size_t operator_at = name.find("operator ");
    size_t depth = 0;
    for (size_t at = 0; at < name.size(); ++at) {
        depth += name[at] == '<' && at < operator_at ? 1 : 0;
        out.append(std::string_view(&name[at], depth == 0 ? 1 : 0));
        depth -= name[at] == '>' && depth > 0 ? 1 : 0;
    }
}

class PlainNames {
public:
    explicit PlainNames(const Metadata& metadata) : metadata_(&metadata) {}

    void enter_type(Token type);
    // Of a method of that type. Null for the plumbing of a closure or a state machine.
    const Name* method(Token method);

    // The type holds the body of an async method or an iterator, and goes by that method's name.
    bool is_state_machine() const { return !origin_.empty(); }

private:
    void append_type(Token type, unsigned depth);
    void append_member(std::string_view raw, unsigned depth);

    const Metadata* metadata_;
    Name owner_; // with a dot at its end
    Name simple_type_;
    Name origin_;
    bool is_closure_ = false;
    Name raw_;
    Name name_;
};

} // namespace clrscope::clr
