#include "symbols/method.h"

namespace clrscope::symbols {

const std::vector<Method::Call>& Method::calls() const {
    if (!known_calls) {
        known_calls.emplace();
        for (const IlCall& call : file != nullptr ? file->calls_in(token) : std::vector<IlCall>{}) {
            known_calls->push_back({call.offset, file->method_name(call.token)});
        }
    }
    return *known_calls;
}

} // namespace clrscope::symbols
