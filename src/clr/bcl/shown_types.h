#pragma once

// Types that are shown by their meaning, and not by their fields. Their names are as C# spells
// them, without type arguments.

#include "clr/bcl/classes.h"

namespace clrscope::clr::bcl::shown {

constexpr std::string_view kFlagsAttribute = "System.FlagsAttribute";
constexpr std::string_view kInlineArrayAttribute =
    "System.Runtime.CompilerServices.InlineArrayAttribute";
constexpr std::string_view kFixedBufferItem = "FixedElementField";
constexpr std::string_view kEnumValue = "value__";

constexpr std::string_view kNullable = "System.Nullable";
constexpr std::string_view kHasValue = "hasValue", kNullableValue = "value";
constexpr std::string_view kValueTuple = "System.ValueTuple", kTuple = "System.Tuple";
constexpr std::string_view kRestOfValueTuple = "Rest", kRestOfTuple = "m_Rest";
constexpr std::string_view kPair = "System.Collections.Generic.KeyValuePair";

constexpr std::string_view kDateTimeOffset = "System.DateTimeOffset";
constexpr std::string_view kUtcTime = "_dateTime", kOffsetMinutes = "_offsetMinutes";
constexpr std::string_view kDateOnly = "System.DateOnly", kDayNumber = "_dayNumber";
constexpr std::string_view kTimeOnly = "System.TimeOnly", kTicks = "_ticks";
constexpr std::string_view kInt128 = "System.Int128", kUInt128 = "System.UInt128";
constexpr std::string_view kLowerHalf = "_lower", kUpperHalf = "_upper";
constexpr std::string_view kVersion = "System.Version";
constexpr std::string_view kIpAddress = "System.Net.IPAddress";
constexpr std::string_view kIpV4 = "_addressOrScopeId", kIpV6 = "_numbers";

constexpr std::string_view kStringBuilder = "System.Text.StringBuilder";
constexpr std::string_view kChunkText = "m_ChunkChars", kChunkLength = "m_ChunkLength",
                           kChunkStart = "m_ChunkOffset", kChunkBefore = "m_ChunkPrevious";
constexpr std::string_view kMemory = "System.Memory", kReadOnlyMemory = "System.ReadOnlyMemory";
constexpr std::string_view kMemoryObject = "_object", kMemoryStart = "_index";
constexpr std::string_view kSpan = "System.Span", kReadOnlySpan = "System.ReadOnlySpan";
constexpr std::string_view kSpanStart = "_reference", kSliceLength = "_length";

constexpr std::string_view kRuntimeType = "System.RuntimeType";
constexpr std::string_view kWeakReference = "System.WeakReference", kWeakHandle = "_taggedHandle";
constexpr std::string_view kLazy = "System.Lazy", kLazyState = "_state", kLazyValue = "_value";

constexpr std::string_view kTaskResult = "m_result";
constexpr std::string_view kEmptyResult = "System.Threading.Tasks.VoidTaskResult";
constexpr std::string_view kWayToTaskException =
    "m_contingentProperties.m_exceptionsHolder.m_faultExceptions[0]._exception";
// The first whose flag is set is the TaskStatus.
constexpr std::array<std::pair<uint32_t, std::string_view>, 7> kTaskStates{{
    {0x200000, "Faulted"},
    {0x400000, "Canceled"},
    {0x1000000, "RanToCompletion"},
    {0x800000, "WaitingForChildrenToComplete"},
    {kTaskDelegateInvoked, "Running"},
    {0x10000, "WaitingToRun"},
    {0x2000000, "WaitingForActivation"},
}};

} // namespace clrscope::clr::bcl::shown
