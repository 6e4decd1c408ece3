#pragma once

// How the test, the regions and the labels of a thread reach clrscope.
//
// They flow across awaits as strings in AsyncLocals, which the agent knows by their start. The
// rest of such a string is fields, each a separator, a ScopeField and a text. The scope of a
// Context is the fields of all those strings. Released versions of the Clrscope library write them
// and send the events below, so these must not change with the protocol.

#include <cstdint>
#include <string_view>

namespace clrscope::wire {

constexpr std::u16string_view kScopeMark = u"\uFDD0clr";
constexpr char16_t kScopeSeparator = 0x1F;
// A label's text is NAME=VALUE.
enum class ScopeField : char16_t { Test = u'T', Region = u'R', Label = u'L' };
// In characters. The library takes at most three quarters of it.
constexpr size_t kLongestScope = 2048;

constexpr std::string_view kLibraryFile = "Clrscope.dll";
// The library keeps its regions only while this event source is on.
constexpr std::string_view kLibrarySource = "Clrscope";
enum class LibraryEvent : uint32_t {
    MissedRegion = 1, // its name
    // Whether every object of this thread is wanted from now on. If so, the thread next allocates
    // an array that is larger than its allocation context, and that does not count.
    WantsEveryObject = 2,
};

} // namespace clrscope::wire
