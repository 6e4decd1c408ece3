#pragma once

// Takes out of a text from the target what may be a secret, and differs from call to call.

#include "clr/bcl/clients.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <deque>
#include <string>

namespace clrscope::capture {

// Each literal becomes "?", a list after IN one, and comments go. The statement may be cut off.
std::string without_literals(std::string_view statement, clr::bcl::Client dialect);
std::string with_single_spaces(std::string_view text);

// Of an exception's message: all from its first quote, URL or bracketed value on.
std::string without_quotations(std::string_view message);

// The program can put such a message into that of an exception of its own.
class MessageFilter {
public:
    std::string of_quoting(std::string_view message);
    std::string of_other(std::string_view message) const;

private:
    std::deque<std::string> starts_; // of the latest that were cut
};

// Makes "/orders/{id}/lines" of "/orders/17/lines?token=x".
class PathTemplates {
public:
    std::string of(std::string_view host, std::string_view path_and_query);

private:
    // The words that have followed each host and start of a path.
    absl::flat_hash_map<std::string, absl::flat_hash_set<std::string>> words_;
};

} // namespace clrscope::capture
