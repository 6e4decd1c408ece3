#include "inspect/dump/call_lines.h"

#include "clr/method_body.h"
#include "inspect/dump/methods.h"
#include "process/stacks.h"

namespace clrscope::inspect {
namespace {

constexpr uint32_t kLargestBodyRead = 256U << 10U;

std::vector<uint8_t> instructions_of(Dac& dac, Address module, uint32_t token) {
    const std::vector<uint8_t> stored = declared_il(dac, module, token);
    clr::MethodBody body;
    return body.read(stored) ? std::vector(body.code.begin(), body.code.end())
                             : std::vector<uint8_t>();
}

} // namespace

symbols::Method CallLines::method_of(const process::Frame& frame) {
    symbols::Method method{{frame.name, symbols::FunctionKind::Managed, nullptr}, frame.token, ""};
    if (const clr::Metadata* metadata =
            frame.token != 0 ? dac_->metadata_of(frame.module) : nullptr) {
        const auto read_il = [dac = dac_, module = frame.module](uint32_t token) {
            return instructions_of(*dac, module, token);
        };
        method.code =
            &modules_.try_emplace(frame.module, dac_->memory(), *metadata, read_il).first->second;
        method.raw_name = method.code->target_of(frame.token).name;
        assemblies_.add(method.code);
    }
    return method;
}

const symbols::CompiledBody* CallLines::body_of(const process::Frame& frame, Address& start) {
    const auto header = code_->body_at(frame.address);
    if (!header) {
        return nullptr;
    }
    start = header->start;
    const auto [place, is_new] = bodies_.try_emplace(start);
    symbols::CompiledBody& body = place->second;
    if (!is_new) {
        return &body;
    }
    body.nodes.push_back({std::make_shared<symbols::Method>(method_of(frame))});
    std::vector<uint8_t> bytes(header->size <= kLargestBodyRead ? header->size : 0);
    bytes.resize(dac_->memory().read_some(start, bytes));
    body.size = static_cast<uint32_t>(bytes.size());
    body.steps = symbols::find_steps(bytes).value_or(symbols::MachineSteps());
    // The DAC lists the map only of a method's newest code, but answers for any address.
    for (const symbols::MachineStep& step : body.steps) {
        const uint32_t offset = dac_->il_offset_at(start + step.offset);
        if (offset != symbols::kNoIlOffset &&
            (body.statements.empty() || body.statements.back().il_offset != offset)) {
            body.statements.push_back({step.offset, 0, offset});
        }
        dac_->beat();
    }
    return &body;
}

uint32_t CallLines::offset_of_call(const process::Frame& caller, const process::Frame& callee) {
    const bool is_managed = callee.kind == process::FrameKind::Managed;
    const bool is_import = callee.kind == process::FrameKind::Native
                               ? !code_->is_in_runtime(callee.address)
                               : callee.name.starts_with("ILStubClass.IL_STUB_PInvoke");
    Address start = 0;
    const symbols::CompiledBody* body = is_managed || is_import ? body_of(caller, start) : nullptr;
    if (body == nullptr || body->statements.empty()) {
        return caller.il_offset;
    }
    const symbols::Method method = method_of(callee);
    return symbols::place_call(*body, static_cast<uint32_t>(caller.address - start),
                               {is_managed ? &method : nullptr, is_import}, assemblies_)
        .frames[0]
        .il_offset;
}

void CallLines::place(process::Stack& frames) {
    for (size_t index = 1; index < frames.size(); ++index) {
        process::Frame& frame = frames[index];
        const process::Frame& callee = frames[index - 1];
        // The class library has no lines, and the process may be stopped meanwhile.
        if (frame.address == 0 || frame.token == 0 || !process::is_of_program(frame)) {
            continue;
        }
        const auto [place, is_new] =
            offsets_.try_emplace({frame.address, callee.module, callee.token});
        if (is_new) {
            place->second = offset_of_call(frame, callee);
        }
        frame.il_offset = place->second;
    }
}

} // namespace clrscope::inspect
