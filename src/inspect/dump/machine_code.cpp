#include "inspect/dump/inspector.h"
#include "inspect/dump/methods.h"
#include "support/text.h"
#include "symbols/disassembly.h"
#include "unwind/eh_frame.h"

#include <fmt/format.h>

namespace clrscope::inspect {
namespace {

using process::MachineCode;

constexpr size_t kMostInstructions = 20'000;
// Where it is not known how far the code goes.
constexpr size_t kFewInstructions = 32;

// Zero if the code is of no known function.
Address function_around(Inspector& inspector, Address address) {
    if (const process::Module* library = inspector.code.library_at(address)) {
        const auto frame =
            unwind::find_native_frame(inspector.dac.memory(), library->frame_header, address);
        return frame ? frame->function : 0;
    }
    // The DAC counts to a method all that lies between it and the next one.
    const auto body = inspector.code.body_at(address);
    return body && address - body->start < body->size ? body->start : 0;
}

MachineCode code_around(Inspector& inspector, Address address) {
    Memory& memory = inspector.dac.memory();
    MachineCode code;
    code.function = inspector.code.frame_at(address);
    const Address start = function_around(inspector, address);
    if (start == 0 && code.function.kind == process::FrameKind::Managed) {
        code.lack = fmt::format("{:#x} is past the end of its code.", address);
        return code;
    }
    for (Address at = start != 0 ? start : address; function_around(inspector, at) == start;) {
        const auto found = symbols::disassemble(memory, at);
        code.is_cut = !found || code.instructions.size() ==
                                    (start != 0 ? kMostInstructions : kFewInstructions);
        if (!found || code.is_cut) {
            break;
        }
        process::MachineInstruction& instruction = code.instructions.emplace_back();
        std::vector<uint8_t> bytes(found->size);
        memory.read_some(at, bytes);
        instruction = {inspector.code.frame_at(at), to_hex(bytes), found->text, {}};
        if (found->target &&
            (*found->target == start || function_around(inspector, *found->target) != start)) {
            instruction.target = inspector.code.frame_of_target(*found->target);
        }
        at += found->size;
    }
    code.lack = code.instructions.empty() ? "Its code is not in the memory that can be read." : "";
    return code;
}

MachineCode code_of(Inspector& inspector, const process::Frame& name, Address method) {
    const auto data = method != 0 ? inspector.dac.method_data(method) : std::nullopt;
    if (data && data->has_code != 0 && data->code != 0) {
        return code_around(inspector, data->code);
    }
    return {name,
            {},
            false,
            "It has no code of its own: it has not run, is only inlined, or is generic. For a "
            "generic method, give an address from `clrscope dump threads`."};
}

} // namespace

process::Matches<MachineCode> read_machine_code(Inspector& inspector, const std::string& subject,
                                                size_t most) {
    if (const auto address = parse_address(subject)) {
        return {{code_around(inspector, *address)}, 1};
    }
    std::vector<std::pair<process::Frame, Address>> methods;
    for (const Object& resolver : find_dynamic_methods(inspector, subject)) {
        const Object method = resolver[bcl::kResolverMethod];
        methods.emplace_back(process::Frame(),
                             method[bcl::kMethodHandle].pointer(bcl::kHandleDescription));
        methods.back().first.name = "DynamicClass." + method[bcl::kMethodName].text();
    }
    if (!inspector.known.heap) {
        for (const process::Frame& frame : find_methods(inspector.dac, subject)) {
            methods.emplace_back(frame, inspector.dac.resolve_token(frame.module, frame.token));
        }
    }
    process::Matches<MachineCode> matches{{}, methods.size()};
    for (const auto& [frame, method] : std::span(methods).first(std::min(most, methods.size()))) {
        matches.shown.push_back(code_of(inspector, frame, method));
    }
    return matches;
}

} // namespace clrscope::inspect
