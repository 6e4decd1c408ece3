#include "clr/bcl/threads.h"
#include "inspect/dump/inspector.h"
#include "process/stacks.h"

namespace clrscope::inspect {
namespace {

using process::Exception;

constexpr unsigned kDeepestInner = 16;
constexpr size_t kMostMessages = 5;
constexpr size_t kMostInner = 100;
constexpr size_t kLongestTrace = 65'536;

// An array of bytes with a count and then the frames. From .NET 9 it may be the first item of an
// array that keeps the frames' methods loaded.
process::Stack trace_of(Inspector& inspector, const Object& exception) {
    struct Element {
        Address instruction, stack_pointer, method;
        uint64_t flags;
    };
    const Object trace = exception[bcl::kExceptionTrace];
    const auto bytes = (trace.is("System.Object[]") ? trace.item(0) : trace).bytes();
    ByteReader in(bytes);
    const auto count = in.fixed<std::array<uint32_t, 4>>()[0];
    process::Stack frames;
    while (frames.size() < count && in.remaining() >= sizeof(Element)) {
        constexpr uint64_t kIsOneShort = 2;
        auto element = in.fixed<Element>();
        // The runtime takes one off the address after a call, and .NET 8 off that of a fault too.
        if (frames.empty() && (element.flags & kIsOneShort) != 0 &&
            exception.is("System.NullReferenceException") &&
            starts_access(inspector, element.instruction + 1)) {
            ++element.instruction;
        }
        const process::Frame& frame = inspector.code.frame_at(element.instruction);
        frames.push_back(frame.kind == process::FrameKind::Managed
                             ? frame
                             : inspector.code.frame_of_method(element.method));
    }
    inspector.calls.place(frames);
    return frames;
}

Exception read_with_inner(Inspector& inspector, const Object& object, unsigned depth,
                          size_t& left) {
    Exception exception;
    exception.object = object.summary();
    exception.message = object[bcl::kExceptionMessage].value_text();
    exception.result = static_cast<uint32_t>(object.number(bcl::kExceptionResult));
    exception.trace = trace_of(inspector, object);
    if (!exception.trace.empty() && object.is("System.NullReferenceException")) {
        exception.null = find_null(inspector, exception.trace[0]);
    } else if (!exception.trace.empty() && object.is("System.OutOfMemoryException")) {
        exception.refused = find_allocation(inspector, exception.trace[0]);
    }
    exception.earlier_trace = object[bcl::kExceptionEarlierTrace].value_text(kLongestTrace);
    std::vector<Object> inner = object[bcl::kAggregateInner].items();
    if (inner.empty() && object[bcl::kExceptionInner]) {
        inner.push_back(object[bcl::kExceptionInner]);
    }
    exception.inner_count = inner.size();
    for (const Object& each : inner) {
        if (depth < kDeepestInner && left > 0) {
            exception.inner.push_back(read_with_inner(inspector, each, depth + 1, --left));
        }
    }
    return exception;
}

// By the newest frame of the program, since the library throws for many callers.
void add_key(const Exception& exception, std::string& key) {
    process::add_to_key(exception.object.type, key);
    if (const process::Frame* site = process::newest_own_frame(exception.trace)) {
        process::add_to_key(*site, key);
    }
    process::add_to_key(exception.null.expressions.empty() ? "" : exception.null.expressions[0],
                        key);
    if (!exception.inner.empty()) {
        add_key(exception.inner[0], key);
    }
}

// The runtime makes these as it starts, for when it can make no more.
bool is_spare(const Object& exception) {
    return !exception[bcl::kExceptionTrace] && (exception.is("System.OutOfMemoryException") ||
                                                exception.is("System.StackOverflowException") ||
                                                exception.is("System.ExecutionEngineException"));
}

} // namespace

Exception read_exception(Inspector& inspector, const Object& exception) {
    size_t left = kMostInner;
    return read_with_inner(inspector, exception, 0, left);
}

std::vector<process::ExceptionGroup> read_heap_exceptions(Inspector& inspector) {
    std::vector<process::ExceptionGroup> groups;
    std::map<std::string, size_t> numbers;
    std::vector<std::map<std::string, uint64_t>> messages;
    inspector.for_each([](const Object::Class& type) { return type.is("System.Exception"); },
                       [&](const Object& object) {
                           if (is_spare(object)) {
                               return;
                           }
                           Exception exception = read_exception(inspector, object);
                           std::string key;
                           add_key(exception, key);
                           const auto [entry, is_new] =
                               numbers.try_emplace(std::move(key), groups.size());
                           messages.resize(numbers.size());
                           ++messages[entry->second][exception.message];
                           if (is_new) {
                               groups.push_back({std::move(exception), 0, 0});
                           }
                           ++groups[entry->second].count;
                           groups[entry->second].reachable +=
                               inspector.is_reachable(object) ? 1 : 0;
                       });
    for (size_t index = 0; index < groups.size(); ++index) {
        groups[index].messages = sorted_tallies(messages[index]);
        groups[index].message_count = messages[index].size();
        groups[index].messages.resize(std::min(messages[index].size(), kMostMessages));
    }
    std::ranges::stable_sort(groups, std::greater(), [](const process::ExceptionGroup& group) {
        return std::pair(group.reachable, group.count);
    });
    return groups;
}

} // namespace clrscope::inspect
