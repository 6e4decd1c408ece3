#pragma once

#include "formats/output.h"
#include "profile/analysis.h"
#include "profile/function_detail.h"

#include <nlohmann/json_fwd.hpp>

namespace clrscope::reports {

// `collection` may be null.
void write_json_report(const profile::Analysis& analysis,
                       const std::optional<profile::FunctionDetail>& detail,
                       const profile::Collection* collection, formats::Output& out);

// As ASCII, so that no name can act on a terminal, and whether or not names are valid UTF-8.
void write_json(const nlohmann::ordered_json& value, formats::Output& out);

} // namespace clrscope::reports
