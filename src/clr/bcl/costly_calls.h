#pragma once

// Work that a program should do once, or seldom, by the start of the methods' names.

#include <array>
#include <cstdint>
#include <string_view>

namespace clrscope::clr::bcl {

enum class Costly : uint8_t { Regex, Json, Xml, Query, Mapper, Expression, GeneratedCode, Logging };

struct CostlyCall {
    enum Kind : uint8_t {
        Makes,     // the object whose code is generated, and is the line to change
        Generates, // code or metadata for it
        Uses,      // which counts only where the JIT compiles generated code under it
    };

    std::string_view start;
    Costly what;
    Kind kind = Generates;
};

// The first that fits holds.
constexpr auto kCostlyCalls = std::to_array<CostlyCall>({
    {"System.Text.RegularExpressions.Regex.Regex", Costly::Regex, CostlyCall::Makes},
    {"System.Text.RegularExpressions.Regex.Init", Costly::Regex, CostlyCall::Makes},
    {"System.Text.RegularExpressions.RegexParser.", Costly::Regex, CostlyCall::Makes},
    {"System.Text.RegularExpressions.RegexLWCGCompiler.", Costly::Regex, CostlyCall::Makes},
    {"System.Text.RegularExpressions.", Costly::Regex, CostlyCall::Uses},
    {"System.Text.Json.JsonSerializerOptions.JsonSerializerOptions", Costly::Json,
     CostlyCall::Makes},
    {"[type] System.Text.Json.JsonSerializerOptions", Costly::Json, CostlyCall::Makes},
    {"System.Text.Json.JsonSerializerOptions.GetTypeInfoNoCaching", Costly::Json},
    {"System.Text.Json.JsonSerializerOptions.TrackedCachingContexts.", Costly::Json},
    {"System.Text.Json.Serialization.Metadata.DefaultJsonTypeInfoResolver.", Costly::Json},
    {"System.Text.Json.Serialization.Metadata.JsonTypeInfo.Configure", Costly::Json},
    {"System.Text.Json.", Costly::Json, CostlyCall::Uses},
    {"Newtonsoft.Json.Serialization.DefaultContractResolver.CreateContract", Costly::Json},
    {"Newtonsoft.Json.", Costly::Json, CostlyCall::Uses},
    {"System.Xml.Serialization.XmlSerializer.XmlSerializer", Costly::Xml, CostlyCall::Makes},
    {"System.Xml.Serialization.", Costly::Xml, CostlyCall::Uses},
    {"Microsoft.EntityFrameworkCore.Query.QueryCompilationContext.CreateQueryExecutor",
     Costly::Query},
    {"Microsoft.EntityFrameworkCore.", Costly::Query, CostlyCall::Uses},
    {"AutoMapper.MapperConfiguration.MapperConfiguration", Costly::Mapper, CostlyCall::Makes},
    {"AutoMapper.MapperConfiguration.Compile", Costly::Mapper},
    {"AutoMapper.", Costly::Mapper, CostlyCall::Uses},
    {"System.Linq.Expressions.Compiler.LambdaCompiler.", Costly::Expression, CostlyCall::Makes},
    {"Microsoft.Extensions.Logging.", Costly::Logging},
    {"Serilog.Core.Logger.", Costly::Logging},
    {"NLog.Logger", Costly::Logging},
    {"log4net.", Costly::Logging},
    {"System.Console.Write", Costly::Logging},
    {"System.IO.TextWriter.SyncTextWriter.Write", Costly::Logging},
});

// A logger allocates one of these for each message that it writes. Where the type does not tell it,
// a method allocates it, which another calls.
struct LogMessage {
    std::string_view allocated;
    std::string_view by = {};
    std::string_view from = {};
};
constexpr auto kLogMessages = std::to_array<LogMessage>({
    {"[type] System.String", "System.Text.StringBuilder.ToString",
     "Microsoft.Extensions.Logging.Console.ConsoleLogger.Log"},
    {"[type] Serilog.Events.LogEvent"},
    {"[type] NLog.LogEventInfo"},
    {"[type] log4net.Core.LoggingEvent"},
});

} // namespace clrscope::clr::bcl
