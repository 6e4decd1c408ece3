#pragma once

// Event sources and meters, which no interface of the runtime lists.

#include "clr/bcl/classes.h"

namespace clrscope::clr::bcl {

// Both hold weak references.
inline constexpr Static kEventSources{"System.Diagnostics.Tracing.EventListener", "s_EventSources"};
inline constexpr Static kCounterGroups{"System.Diagnostics.Tracing.CounterGroup",
                                       "s_counterGroups"};
// It gives events their activity ids, once this field is set. That is for good.
inline constexpr Static kActivityTracker{"System.Diagnostics.Tracing.ActivityTracker",
                                         "s_activityTrackerInstance"};
constexpr std::string_view kTrackerCurrent = "m_current";
inline constexpr Static kMeters{"System.Diagnostics.Metrics.Meter", "s_allMeters"};

constexpr std::string_view kWeakHandle = "_taggedHandle";
constexpr std::string_view kEventSourceName = "m_name";
constexpr std::string_view kEventSourceProvider = "m_eventPipeProvider";
constexpr std::string_view kProviderSettings = "_eventProvider";
constexpr std::string_view kSettingsEnabled = "_enabled";
constexpr std::string_view kSettingsLevel = "_level";
constexpr std::string_view kSettingsKeywords = "_anyKeywordMask";
constexpr std::string_view kGroupSource = "_eventSource";
constexpr std::string_view kGroupMilliseconds = "_pollingIntervalInMilliseconds";
constexpr std::string_view kGroupTicks = "_pollingInterval";
constexpr std::string_view kMeterName = "Name";

} // namespace clrscope::clr::bcl
