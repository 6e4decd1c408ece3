#include "process/dump.h"

namespace clrscope::process {
namespace {

void for_each_frame(Exception& exception, const std::function<void(Frame&)>& visit) {
    std::ranges::for_each(exception.trace, visit);
    for (Exception& inner : exception.inner) {
        for_each_frame(inner, visit);
    }
}

} // namespace

void for_each_frame(Dump& dump, const std::function<void(Frame&)>& visit) {
    for (Thread& thread : dump.process.threads) {
        std::ranges::for_each(thread.frames, visit);
        for (Exception& exception : thread.exceptions) {
            for_each_frame(exception, visit);
        }
    }
    for (AsyncStack& stack : dump.process.awaits) {
        std::ranges::for_each(stack.frames, visit);
    }
    for (AwaitPlace& place : dump.process.pending.places) {
        std::ranges::for_each(place.frames, visit);
    }
    for (ExceptionGroup& group : dump.process.exceptions) {
        for_each_frame(group.first, visit);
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
