#include "agent/resolver.h"

#include "agent/jit_hook.h"
#include "agent/system/native_rule.h"
#include "base/system.h"
#include "clr/stub_kinds.h"
#include "unwind/rules.h"
#include "wire/protocol.h"

namespace clrscope::agent {

using unwind::Registers;
using unwind::Rule;
using unwind::StackView;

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

void Resolver::describe_code(Address address) {
    forget_unloaded_images();
    rule_for({address}, {0, {}});
}

bool Resolver::finish(Registers& registers, const StackView& stack, unwind::Frames& frames,
                      Context* context) {
    forget_unloaded_images();
    clr::FunctionId compiled = 0;
    const auto find_rule = [&](Registers& frame, Rule& rule) {
        if (compiled != 0) {
            frames.space[frames.count - 1] = wire::kCompilingFrame | std::exchange(compiled, 0);
        }
        if (frame.after_call && JitHook::holds(frame.pc)) {
            compiled = JitHook::method_in(stack, frame.sp());
            describe({compiled, compiled != 0 ? Subject::Function : Subject::None});
        }
        if (context != nullptr) {
            context->place_sightings(frames.count, frame.sp());
        }
        rule = rule_for(frame, stack);
        // On Windows, the code that a fault or a GC diverts a thread to can have the interrupted
        // instruction as its return address.
        if (kIsWindows && rule.kind == Rule::Kind::NoFrame && frames.count != 0 &&
            libraries_.find(frames.space[frames.count - 1]).library != nullptr &&
            libraries_.find(frame.pc).library == nullptr && managed_.resolve(frame.pc, true)) {
            frame.after_call = false;
            rule = rule_for(frame, stack);
        }
        if (!kIsWindows && (!frame.has(rule.base) || !frame.after_call)) {
            const Library* library = libraries_.find(frame.place()).library;
            unwind::recover_registers(live_, library != nullptr ? library->unwind_table.address : 0,
                                      rule, frame, stack);
        }
        return true;
    };
    return unwind::walk(registers, stack, frames, find_rule) == unwind::WalkEnd::Root;
}

Rule Resolver::rule_for(const Registers& frame, const StackView& stack) {
    if (libraries_.changed() && libraries_.find(frame.pc).ambiguous) {
        wire::Message(*out_, wire::Type::Unknown).numbers(frame.place());
        return {};
    }
    Rule rule;
    if (!rules_->find(frame, Lifetime::UntilLibraryChange, rule)) {
        const Resolved resolved = resolve(frame, stack);
        rule = resolved.rule;
        // A failure may be this stack's alone, so it is not remembered.
        if (rule.kind >= Rule::Kind::Root && !JitHook::holds(frame.pc)) {
            rules_->put(frame, rule, rules_->stamp(resolved.lifetime));
        }
    }
    return rule;
}

Resolved Resolver::resolve(const Registers& frame, const StackView& stack) {
    const Address address = frame.place();
    if (const auto found = libraries_.find(address); found.library != nullptr) {
        return resolve_native(found, frame, stack);
    }
    if (kIsArm64 && frame.pc == unwind::kLostCaller) {
        wire::Message(*out_, wire::Type::Unknown).numbers(address);
        return {unwind::lost_caller_rule()};
    }
    const bool interrupted = !frame.after_call;
    if (!interrupted && !unwind::follows_call(live_, frame.pc)) {
        return {Rule::of(Rule::Kind::NoFrame)};
    }
    if (const auto managed = managed_.resolve(address, interrupted)) {
        return *managed;
    }
    const auto precompiled = managed_.precompiled_stub_rule(address, interrupted);
    Rule rule = precompiled.value_or(Rule());
    if (!precompiled && interrupted && !libraries_.any_unloaded()) {
        rule = unwind::stub_rule(live_, frame, stack);
    }
    if (rule.kind == Rule::Kind::Unknown) {
        wire::Message(*out_, wire::Type::Unknown).numbers(address);
    } else {
        wire::Message(*out_, wire::Type::Stub)
            .numbers(address)
            .text(managed_.assemblies().known_image(address) != nullptr
                      ? clr::kPrecompiledStub
                      : clr::stub_kind(live_, address));
    }
    return {rule, Lifetime::UntilMethodUnload};
}

Resolved Resolver::resolve_native(const Libraries::Found& found, const Registers& frame,
                                  const StackView& stack) {
    Library& library = *found.library;
    libraries_.describe(library, *out_);
    if (found.unloaded) {
        return {};
    }
    const auto native = rule_in_library(images_, library, frame, stack);
    Rule rule = native.value_or(Rule());
    if (!frame.after_call) {
        rule = native ? rule : unwind::stub_rule(live_, frame, stack);
    } else if (rule.kind < Rule::Kind::Signal && !unwind::follows_call(images_, frame.pc)) {
        // To stop a thread for a collection, the runtime overwrites a return address.
        rule = Rule::of(Rule::Kind::NoFrame);
    }
    rule.exact_address = rule.kind >= Rule::Kind::Signal;
    return {rule, library.can_unload ? Lifetime::UntilLibraryChange : Lifetime::Forever};
}

} // namespace clrscope::agent
