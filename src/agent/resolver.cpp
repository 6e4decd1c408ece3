#include "agent/resolver.h"

#include "agent/glibc.h"
#include "unwind/eh_frame.h"
#include "unwind/machine_code.h"
#include "unwind/way_out.h"
#include "wire/protocol.h"

namespace clrscope::agent {
namespace {

using unwind::Registers;
using unwind::Rule;
using unwind::StackView;

Address inside_instruction(const Registers& frame) {
    return frame.pc - (frame.after_call ? 1 : 0);
}

} // namespace

void Resolver::begin_batch() {
    libraries_.begin_batch();
    if (libraries_.changed()) {
        images_.forget();
    }
}

void Resolver::end_batch() {
    if (libraries_.changed()) {
        rules_->expire(Lifetime::UntilLibraryChange);
    }
    libraries_.end_batch();
}

void Resolver::forget_unloaded_images() {
    const Stamp stamp = rules_->stamp(Lifetime::UntilAssemblyUnload);
    if (std::exchange(images_stamp_, stamp).epoch != stamp.epoch) {
        images_.forget();
    }
}

void Resolver::describe(const Subject& subject) {
    forget_unloaded_images();
    if (subject.kind == Subject::Class) {
        managed_.names().describe_class(subject.id);
    } else if (subject.kind == Subject::Function) {
        managed_.names().describe(subject.id);
    }
}

bool Resolver::finish(Registers& registers, const StackView& stack, unwind::Frames& frames,
                      Context* context) {
    forget_unloaded_images();
    const auto find_rule = [&](Registers& frame, Rule& rule) {
        if (context != nullptr) {
            context->place_sightings(frames.count, frame.sp());
        }
        rule = rule_for(frame, stack);
        if (rule.kind == Rule::Kind::Frame && rule.base == unwind::kRbp && !frame.has(rule.base)) {
            recover_rbp(frame, stack);
        }
        return true;
    };
    return unwind::walk(registers, stack, frames, find_rule) == unwind::WalkEnd::Root;
}

Rule Resolver::rule_for(const Registers& frame, const StackView& stack) {
    if (libraries_.changed() && libraries_.find(frame.pc).ambiguous) {
        wire::Message(*out_, wire::Type::Unknown).numbers(inside_instruction(frame));
        return {};
    }
    Rule rule;
    if (!rules_->find(frame, Lifetime::UntilLibraryChange, rule)) {
        const Resolved resolved = resolve(frame, stack);
        rule = resolved.rule;
        // A failure may be this stack's alone, so it is not remembered.
        if (rule.kind >= Rule::Kind::Root) {
            rules_->put(frame, rule, rules_->stamp(resolved.lifetime));
        }
    }
    return rule;
}

Resolved Resolver::resolve(const Registers& frame, const StackView& stack) {
    const Address address = inside_instruction(frame);
    if (const auto found = libraries_.find(address); found.library != nullptr) {
        return resolve_native(found, frame, stack);
    }
    const bool interrupted = !frame.after_call;
    if (!interrupted && !unwind::call_before(live_, frame.pc)) {
        return {Rule::of(Rule::Kind::NoFrame)};
    }
    if (const auto managed = managed_.resolve(address, interrupted)) {
        return *managed;
    }
    Rule rule;
    if (const auto precompiled = managed_.precompiled_stub_rule(address, interrupted)) {
        rule = *precompiled;
    } else if (interrupted && !libraries_.any_unloaded()) {
        rule = unwind::stub_rule(live_, frame, stack);
    }
    wire::Message(*out_, rule.kind == Rule::Kind::Unknown ? wire::Type::Unknown : wire::Type::Stub)
        .numbers(address);
    return {rule, Lifetime::UntilMethodUnload};
}

Resolved Resolver::resolve_native(const Libraries::Found& found, const Registers& frame,
                                  const StackView& stack) {
    Library& library = *found.library;
    Libraries::describe(library, *out_);
    if (found.unloaded) {
        return {};
    }
    const auto native =
        unwind::find_native_frame(images_, library.frame_header, inside_instruction(frame));
    Rule rule = native ? native->rule : Rule{};
    if (!native && !is_on_glibc() &&
        libraries_.find(reinterpret_cast<Address>(&getpid)).library == &library) {
        rule = unwind::musl_rule(images_, frame.pc, frame.after_call);
    }
    if (!frame.after_call) {
        rule = native || rule.kind != Rule::Kind::Unknown ? rule
                                                          : unwind::stub_rule(live_, frame, stack);
    } else if (rule.kind != Rule::Kind::Signal && !unwind::call_before(images_, frame.pc)) {
        // To stop a thread for a collection, the runtime overwrites a return address.
        rule = Rule::of(Rule::Kind::NoFrame);
    }
    rule.exact_address = rule.kind == Rule::Kind::Signal;
    return {rule, library.can_unload ? Lifetime::UntilLibraryChange : Lifetime::Forever};
}

void Resolver::recover_rbp(Registers& frame, const StackView& stack) {
    const Address address = inside_instruction(frame);
    const Library* library = libraries_.find(address).library;
    const auto native = library != nullptr
                            ? unwind::find_native_frame(images_, library->frame_header, address)
                            : std::nullopt;
    if (!native) {
        return;
    }
    if (const auto rbp =
            unwind::recover_rbp(live_, native->function, native->pushed_bytes, frame, stack)) {
        frame.set(unwind::kRbp, *rbp);
    }
}

} // namespace clrscope::agent
