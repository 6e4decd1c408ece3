#pragma once

// Delegates, and the objects of Reflection.Emit. The templates take a runtime::Object, and are
// never instantiated inside the target.

#include "clr/bcl/collections.h"
#include "clr/method_body.h"

#include <vector>

namespace clrscope::clr::bcl {

// The first is set for a static method, and the second is then a stub that drops `this`.
constexpr std::array<std::string_view, 2> kDelegateCode{"_methodPtrAux", "_methodPtr"};
// The later name and the earlier one.
constexpr std::array<std::string_view, 2> kDelegateHandlers{"_helperObject", "_invocationList"};
constexpr std::array<std::string_view, 2> kDelegateHandlerCounts{"_extraData", "_invocationCount"};

constexpr std::string_view kDynamicMethodType = "System.Reflection.Emit.DynamicMethod";
constexpr std::string_view kMethodName = "_name";
constexpr std::string_view kMethodParameters = "_parameterTypes";
constexpr std::string_view kMethodResult = "_returnType";
constexpr std::string_view kMethodResolver = "_resolver";
constexpr std::string_view kMethodHandle = "_methodHandle";
constexpr std::string_view kHandleDescription = "m_value.m_handle";
constexpr std::string_view kTypeTable = "m_handle";
constexpr std::string_view kHandleType = "m_type";
// The object that hands a DynamicMethod to the JIT.
constexpr std::string_view kResolverType = "System.Reflection.Emit.DynamicResolver";
constexpr std::string_view kResolverMethod = "m_method";
constexpr std::string_view kResolverCode = "m_code";
constexpr std::string_view kResolverLocals = "m_localSignature";
constexpr std::string_view kResolverScope = "m_scope";
constexpr std::string_view kScopeTokens = "m_tokens";
// From an item of that list to what its token stands for.
constexpr std::string_view kWrappedDynamicMethod = "m_dynamicMethod";
constexpr std::array<std::string_view, 3> kWaysToMethod{"m_value", "m_methodHandle.m_value",
                                                        "m_method"};
constexpr std::array<std::string_view, 2> kWaysToField{"m_ptr", "m_fieldHandle.m_ptr"};

// The first of these fields that is not null.
auto first_of(const auto& object, const auto& fields) {
    const auto* found = std::ranges::find_if(fields, [&](auto each) { return !!object[each]; });
    return object[found != fields.end() ? *found : fields[0]];
}

// The runtime's description of a reflection object, or of the stub that stands for one.
Address description_in(const auto& member) {
    for (const auto* field :
         {"m_handle", "m_value.m_handle", "m_fieldHandle", "m_fieldHandle.m_handle"}) {
        if (member.has(field)) {
            return member.pointer(field);
        }
    }
    return 0;
}

std::vector<Clause> clauses_of(const auto& resolver) {
    constexpr uint32_t kFinally = 2;
    std::vector<Clause> clauses;
    for (const auto& block : resolver["m_exceptions"].items()) {
        const auto own = [&](std::string_view field) {
            return static_cast<uint32_t>(block.number(field));
        };
        for (uint64_t index = 0;
             index < std::min<uint64_t>(own("m_currentCatch"), block["m_type"].length()); ++index) {
            const auto of = [&](std::string_view array) {
                return static_cast<uint32_t>(block[array].item_number(index));
            };
            const uint32_t end = own(of("m_type") == kFinally ? "m_endFinally" : "m_endAddr");
            clauses.push_back({of("m_type"), own("m_startAddr"), end - own("m_startAddr"),
                               of("m_catchAddr"), of("m_catchEndAddr") - of("m_catchAddr"),
                               of("m_filterAddr")});
        }
    }
    return clauses;
}

} // namespace clrscope::clr::bcl
