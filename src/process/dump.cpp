#include "process/dump.h"

namespace clrscope::process {
namespace {

void visit_with_inner(Exception& exception, const std::function<void(Exception&)>& visit) {
    visit(exception);
    for (Exception& inner : exception.inner) {
        visit_with_inner(inner, visit);
    }
}

} // namespace

void for_each_exception(Dump& dump, const std::function<void(Exception&)>& visit) {
    for (Thread& thread : dump.process.threads) {
        for (Exception& exception : thread.exceptions) {
            visit_with_inner(exception, visit);
        }
    }
    for (ExceptionGroup& group : dump.process.exceptions) {
        visit_with_inner(group.first, visit);
    }
}

void for_each_frame(Dump& dump, const std::function<void(Frame&)>& visit) {
    for (Thread& thread : dump.process.threads) {
        std::ranges::for_each(thread.frames, visit);
    }
    for_each_exception(
        dump, [&](Exception& exception) { std::ranges::for_each(exception.trace, visit); });
    for (AsyncStack& stack : dump.process.awaits) {
        std::ranges::for_each(stack.frames, visit);
    }
    for (AwaitPlace& place : dump.process.pending.places) {
        std::ranges::for_each(place.frames, visit);
    }
    for (MethodIl& method : dump.il.shown) {
        std::ranges::for_each(method.places, visit);
    }
    for (MachineCode& code : dump.machine_code.shown) {
        visit(code.function);
        for (MachineInstruction& instruction : code.instructions) {
            visit(instruction.place);
            visit(instruction.target);
        }
    }
    for (Pointer& pointer : dump.pointers) {
        visit(pointer.code);
    }
}

} // namespace clrscope::process
