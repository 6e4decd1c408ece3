#pragma once

#include "formats/output.h"
#include "profile/analysis.h"
#include "profile/function_detail.h"

#include <nlohmann/json_fwd.hpp>

namespace clrscope::reports {

// `collection` may be null.
nlohmann::ordered_json report_json(const profile::Analysis& analysis,
                                   const std::optional<profile::FunctionDetail>& detail,
                                   const profile::Collection* collection);

// As ASCII, so that no name can act on a terminal, and whether or not names are valid UTF-8.
void write_json(const nlohmann::ordered_json& value, formats::Output& out);

} // namespace clrscope::reports
