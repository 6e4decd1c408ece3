#include "agent/dynamic_callees.h"

#include "base/sync.h"
#include "clr/bcl/dynamic_methods.h"

namespace clrscope::agent {
namespace {

constexpr size_t kWord = sizeof(Address);

} // namespace

// The method's record leads to a native resolver that points back to it. A handle of the managed
// one follows that pointer. Where they stand differs between releases.
ManagedObjects::Object DynamicCallees::resolver_of(clr::FunctionId function) {
    constexpr size_t kWordsOfMethod = 8;
    const auto word = [&](Address start, size_t index) {
        return memory_->get<Address>(start + index * kWord).value_or(0);
    };
    for (size_t index = 0; index < kWordsOfMethod; ++index) {
        const Address native = word(function, index);
        if (native == 0 || word(native, 1) != function) {
            continue;
        }
        for (const size_t place : {2U, 3U}) {
            if (const auto resolver = objects_.if_object_in(word(native, place));
                resolver.has(bcl::kResolverScope)) {
                return resolver;
            }
        }
    }
    return objects_.if_object_in(0);
}

// It is a boxed handle, or an object with one and with the handle of a generic type.
void DynamicCallees::add_callee(ManagedObjects::Object token, Vec<clr::FunctionId>& out) {
    const auto first = objects_.if_object_in(token.address + kWord);
    const bool has_two = token.has(bcl::kGenericContext);
    for (const auto method :
         {first, objects_.if_object_in(has_two ? token.address + 2 * kWord : 0)}) {
        if (method.has(bcl::kMethodAttributes)) {
            if (const auto callee = method.value<Address>(bcl::kMethodHandle);
                std::ranges::count(out, callee) == 0) {
                out.push(callee);
            }
        }
    }
}

void DynamicCallees::find(clr::FunctionId function, Vec<clr::FunctionId>& out) {
    constexpr uint32_t kMostTokens = 256;
    // Objects cannot be read during a GC, and the method is described only once.
    constexpr int kMostTries = 20;
    for (int tried = 0; tried < kMostTries; ++tried) {
        if (!objects_.begin()) {
            sleep_for(kMillisecond);
            continue;
        }
        const auto tokens =
            resolver_of(function)[bcl::kResolverScope][bcl::kScopeTokens][bcl::kTokenItems];
        if (tokens.length() <= kMostTokens) {
            tokens.for_each_item([&](ManagedObjects::Object token) { add_callee(token, out); });
        }
        if (objects_.is_valid()) {
            return;
        }
        out.clear();
    }
}

} // namespace clrscope::agent
