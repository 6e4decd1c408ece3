#include "agent/managed_code.h"

#include "unwind/rules.h"
#include "wire/protocol.h"

namespace clrscope::agent {
namespace {

// Past this the map starts again, and bodies are described once more.
constexpr size_t kMostBodies = 49'000;
constexpr size_t kLargestCodeSent = size_t{256} << 10U;

} // namespace

std::optional<Resolved> ManagedCode::resolve(Address address, bool interrupted) {
    const auto code = runtime_.function_at(address);
    const auto body = code ? find_body(*code, address) : std::nullopt;
    if (!body) {
        return std::nullopt;
    }
    return Resolved{rule_at(*body, address, interrupted).value_or(unwind::Rule{}),
                    body->stamp.lifetime};
}

std::optional<unwind::Rule> ManagedCode::precompiled_stub_rule(Address address, bool interrupted) {
    const clr::PeImage* image = assemblies_.known_image(address);
    if (image == nullptr) {
        return std::nullopt;
    }
    const Body body{
        {}, image->runtime_functions().value_or(clr::Region{}), image->base(), {}, true};
    return rule_at(body, address, interrupted);
}

std::optional<ManagedCode::Body> ManagedCode::find_body(const clr::FoundCode& code,
                                                        Address address) {
    auto range = runtime_.body_at(code, address);
    range = range ? range : precompiled_range(code.function, address);
    if (!range) {
        return std::nullopt;
    }
    if (const Body* known = bodies_.find(range->start);
        known && epochs_->is_current(known->stamp)) {
        return *known;
    }
    const auto header = assemblies_.known_image(address) == nullptr
                            ? clr::read_code_header(*live_, range->start, code.function)
                            : std::nullopt;
    Body body{*range, {}, 0, {}, !header};
    // The inlining tree of a method with changed IL has the offsets of that.
    const Lifetime lifetime =
        describe(code.function, body, header && code.rejit == 0 ? header->debug_info : 0);
    body.stamp = epochs_->stamp(lifetime);
    if (header) {
        body.functions = header->runtime_functions;
        body.unwind_base = header->unwind_base;
    } else if (const clr::PeImage* image = assemblies_.find_image(address)) {
        body.functions = image->runtime_functions().value_or(clr::Region{});
        body.unwind_base = image->base();
        body.stamp = epochs_->stamp(Lifetime::Forever);
    }
    bodies_.put_within(kMostBodies, range->start, body);
    return body;
}

// The runtime lists no body for a P/Invoke method, though it may have precompiled code.
std::optional<clr::CodeRange> ManagedCode::precompiled_range(clr::FunctionId function,
                                                             Address address) {
    names_.describe(function); // makes its image known
    const clr::PeImage* image = assemblies_.known_image(address);
    const auto table = image != nullptr ? image->runtime_functions() : std::nullopt;
    const auto entry = table ? unwind::find_runtime_function(*images_, *table, image->base(),
                                                             address - image->base())
                             : std::nullopt;
    return entry ? std::optional(
                       clr::CodeRange{image->base() + entry->begin, entry->end - entry->begin})
                 : std::nullopt;
}

Lifetime ManagedCode::describe(clr::FunctionId function, const Body& body, Address debug_info) {
    const clr::CodeRange range = body.range;
    const Lifetime lifetime = names_.describe(function);
    il_map_.clear();
    machine_code_.clear();
    if (clr::read_rich_debug_info(*live_, runtime_.traits(), debug_info, function, inlining_)) {
        for (const clr::InlineNode& node : inlining_.nodes) {
            names_.describe(node.function);
        }
    } else {
        inlining_.nodes.clear();
        inlining_.mappings.clear();
        if (lifetime != Lifetime::UntilMethodUnload) {
            runtime_.il_map(range.start, il_map_);
        }
    }
    // The client matches the calls in the code to those in the IL.
    if ((!il_map_.empty() || !inlining_.nodes.empty()) && range.size <= kLargestCodeSent &&
        machine_code_.resize(range.size)) {
        machine_code_.shrink(live_->read_some(range.start, machine_code_));
    }
    wire::Message message(*out_, wire::Type::Code);
    message.numbers(range.start, range.size, function, body.precompiled, il_map_.size());
    for (const clr::IlMapping& mapping : il_map_) {
        message.numbers(mapping.native_start, mapping.il_offset);
    }
    message.numbers(inlining_.nodes.size());
    for (const clr::InlineNode& node : inlining_.nodes) {
        message.numbers(node.function, node.call_il_offset, node.child, node.sibling);
    }
    message.numbers(inlining_.mappings.size());
    for (const clr::InlineMapping& mapping : inlining_.mappings) {
        message.numbers(mapping.native_offset, mapping.node, mapping.il_offset);
    }
    message.blob(machine_code_);
    return lifetime;
}

std::optional<unwind::Rule> ManagedCode::rule_at(const Body& body, Address address,
                                                 bool interrupted) {
    return unwind::managed_rule(*live_, body.precompiled ? *images_ : *live_,
                                {body.functions, body.unwind_base, body.range}, address,
                                interrupted);
}

} // namespace clrscope::agent
