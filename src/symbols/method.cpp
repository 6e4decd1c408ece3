#include "symbols/method.h"

namespace clrscope::symbols {

const Method::Il& Method::il() const {
    if (!known_il) {
        const std::vector<uint8_t> bytes =
            file != nullptr ? file->il_of(token) : std::vector<uint8_t>{};
        known_il = {{}, find_il_allocations(bytes)};
        for (const IlCall& call : find_il_calls(bytes)) {
            known_il->calls.push_back({call, file->method_name(call.token)});
        }
    }
    return *known_il;
}

} // namespace clrscope::symbols
