#pragma once

// How a DynamicMethod keeps the methods that its IL names.

#include <string_view>

namespace clrscope::clr::bcl {

// The start of the name of a compiled expression tree.
constexpr std::string_view kCompiledExpression = "lambda_method";

constexpr std::string_view kResolverScope = "m_scope";
constexpr std::string_view kScopeTokens = "m_tokens";
constexpr std::string_view kTokenItems = "_items";
// Of the token of a method of a generic type.
constexpr std::string_view kGenericContext = "m_context";
// Of the objects for a method and for a constructor. That for a type has only the second.
constexpr std::string_view kMethodAttributes = "m_methodAttributes";
constexpr std::string_view kMethodHandle = "m_handle";

} // namespace clrscope::clr::bcl
