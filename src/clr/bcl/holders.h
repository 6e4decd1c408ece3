#pragma once

// Classes of the library that often hold what has leaked. Their names are as C# spells them,
// without type arguments.

#include <array>
#include <cstdint>
#include <string_view>

namespace clrscope::clr::bcl {

constexpr std::string_view kTokenSource = "System.Threading.CancellationTokenSource";
// The start of the names of the list of registrations, and of its nodes.
constexpr std::string_view kPartOfTokenSource = "System.Threading.CancellationTokenSource.";
constexpr std::string_view kRegistration = "System.Threading.CancellationTokenSource.CallbackNode";
constexpr std::string_view kRegistrations = "_registrations";
constexpr std::string_view kFirstRegistration = "Callbacks", kNextRegistration = "Next";
constexpr std::string_view kRegisteredState = "CallbackState", kRegisteredCallback = "Callback";

constexpr std::string_view kServiceProvider =
    "Microsoft.Extensions.DependencyInjection.ServiceProvider";
constexpr std::string_view kRootScope = "Root", kDisposables = "_disposables";

constexpr std::string_view kCacheEntry = "Microsoft.Extensions.Caching.Memory.CacheEntry";
constexpr std::string_view kCacheOptions = "Microsoft.Extensions.Caching.Memory.MemoryCacheOptions";
constexpr std::string_view kCacheOfEntry = "_cache", kOptionsOfCache = "_options";
constexpr std::string_view kCachedValue = "_value";
constexpr std::string_view kSizeLimit = "_sizeLimit";                    // negative for none
constexpr std::string_view kAbsoluteExpiry = "_absoluteExpirationTicks"; // likewise
constexpr std::string_view kSlidingExpiry = "_slidingExpiration";        // zero for none
constexpr std::string_view kExpiryTokens = "_tokens._expirationTokens";

constexpr std::string_view kChannel = "System.Threading.Channels.Channel";
constexpr std::array<std::string_view, 5> kQueues{
    kChannel, "System.Collections.Concurrent.BlockingCollection",
    "System.Collections.Concurrent.ConcurrentQueue", "System.Collections.Generic.PriorityQueue",
    "System.Collections.Generic.Queue"};

constexpr std::string_view kOfGenericCollections = "System.Collections.Generic.";
// Their arrays have room for more items than they hold, and their user chooses how much.
constexpr std::array<std::string_view, 5> kGrowingCollections{
    "System.Collections.Generic.Dictionary", "System.Collections.Generic.HashSet",
    "System.Collections.Generic.List", "System.Collections.Generic.Queue",
    "System.Collections.Generic.Stack"};

constexpr std::string_view kLoadContext = "System.Runtime.Loader.AssemblyLoadContext";
constexpr std::string_view kContextState = "_state";
constexpr int32_t kUnloading = 1;
// The runtime's own record of a context points to that of its loader.
constexpr std::string_view kNativeContext = "_nativeAssemblyLoadContext";
constexpr std::string_view kLoader = "System.Reflection.LoaderAllocator";
constexpr std::string_view kScoutOfLoader = "m_scout";
constexpr size_t kNativeLoaderOfScout = 8;

// The numbers that the findings need. A snapshot without values keeps these.
struct NeededNumber {
    std::string_view type;
    std::string_view field;
};
constexpr std::string_view kQueueSegment = "System.Collections.Concurrent.ConcurrentQueueSegment";
constexpr std::string_view kSegmentOfOneReader =
    "System.Collections.Concurrent.SingleProducerSingleConsumerQueue.Segment";
constexpr std::array<NeededNumber, 12> kNeededNumbers{{
    {kCacheOptions, kSizeLimit},
    {kCacheEntry, kAbsoluteExpiry},
    {kCacheEntry, kSlidingExpiry},
    {kQueueSegment, "_headAndTail.Head"},
    {kQueueSegment, "_headAndTail.Tail"},
    {kSegmentOfOneReader, "_state._first"},
    {kSegmentOfOneReader, "_state._last"},
    {"System.Collections.Generic.Deque", "_head"},
    {"System.Collections.Generic.Deque", "_size"},
    {"System.Collections.Generic.PriorityQueue", "_size"},
    {"System.Collections.Generic.Queue", "_head"},
    {"System.Collections.Generic.Queue", "_size"},
}};

// In the name of the class that holds the variables which lambdas capture.
constexpr std::string_view kOfClosure = "<>c__DisplayClass";

// The settings of runtimeconfig.json, as a dictionary.
constexpr std::string_view kAppContext = "System.AppContext", kAppSettings = "s_dataStore";

} // namespace clrscope::clr::bcl
