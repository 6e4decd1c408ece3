#include "inspect/dump/call_lines.h"

#include "clr/code_header.h"
#include "clr/method_body.h"
#include "clr/rich_debug_info.h"
#include "inspect/dump/methods.h"
#include "process/stacks.h"
#include "support/text.h"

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
    add_inline_tree(*header, body);
    return &body;
}

// The runtime keeps one only if it was started with DOTNET_RichDebugInfo=1, as `run` does.
void CallLines::add_inline_tree(const abi::CodeHeaderData& header, symbols::CompiledBody& body) {
    const auto own = clr::read_code_header(dac_->memory(), header.start, header.method);
    clr::RichDebugInfo info;
    if (!own || !clr::read_rich_debug_info(dac_->memory(), dac_->image().traits(), own->debug_info,
                                           header.method, info)) {
        return;
    }
    std::vector<symbols::StoredInlineNode> stored;
    for (const clr::InlineNode& node : info.nodes) {
        stored.push_back(
            {std::make_shared<symbols::Method>(method_of(code_->frame_of_method(node.function))),
             node.call_il_offset, node.child, node.sibling});
    }
    body.statements.clear();
    for (const clr::InlineMapping& mapping : info.mappings) {
        body.statements.push_back({mapping.native_offset, mapping.node, mapping.il_offset});
    }
    body.order_statements();
    body.nodes = symbols::link_inline_tree(stored);
    body.has_tree = true;
}

process::Stack CallLines::placed(const process::Frame& frame, const process::Frame* callee) {
    Address start = 0;
    const symbols::CompiledBody* body = body_of(frame, start);
    const bool is_managed = callee != nullptr && callee->kind == process::FrameKind::Managed;
    const bool is_import =
        callee != nullptr && (callee->kind == process::FrameKind::Native
                                  ? !code_->is_in_runtime(callee->address)
                                  : callee->name.starts_with("ILStubClass.IL_STUB_PInvoke"));
    if (body == nullptr || body->statements.empty() ||
        !(is_managed || is_import || body->has_tree)) {
        return {frame};
    }
    const auto offset = static_cast<uint32_t>(frame.address - start);
    const symbols::Method method = is_managed ? method_of(*callee) : symbols::Method();
    const symbols::Called called{.method = is_managed ? &method : nullptr,
                                 .is_import = is_import,
                                 .entry_point =
                                     is_import ? symbols::entry_point_named(callee->name) : 0};
    const symbols::Placement placement =
        is_managed || is_import ? symbols::place_call(*body, offset, called, assemblies_)
                                : symbols::place_statement(*body, offset);
    process::Stack frames{frame};
    frames[0].il_offset = placement.frames[0].il_offset;
    for (const symbols::PlacedFrame& each : std::span(placement.frames).subspan(1)) {
        const auto module = std::ranges::find(modules_, each.method.code,
                                              [](auto& entry) { return &entry.second; });
        if (each.has_left || module == modules_.end()) {
            continue;
        }
        process::Frame inlined = frame;
        inlined.name = each.known != nullptr
                           ? each.known->function.name
                           : symbols::csharp_name(each.method.code->method(each.method.token));
        inlined.module = module->first;
        inlined.token = each.method.token;
        inlined.il_offset = each.il_offset;
        inlined.is_inlined = true;
        if (process::is_of_program(inlined)) {
            frames.insert(frames.begin(), std::move(inlined));
        }
    }
    return frames;
}

void CallLines::place(process::Stack& frames) {
    process::Stack all;
    all.reserve(frames.size());
    for (size_t index = 0; index < frames.size(); ++index) {
        const process::Frame& frame = frames[index];
        const process::Frame* callee = index > 0 ? &frames[index - 1] : nullptr;
        // The class library has no lines, and the process may be stopped meanwhile.
        if (frame.address == 0 || frame.token == 0 || !process::is_of_program(frame)) {
            all.push_back(frame);
            continue;
        }
        const auto [place, is_new] =
            places_.try_emplace({frame.address, callee != nullptr ? callee->module : 0,
                                 callee != nullptr ? callee->token : 0});
        if (is_new) {
            place->second = placed(frame, callee);
        }
        for (const process::Frame& each : place->second) {
            all.emplace_back(each).stack_pointer = frame.stack_pointer;
        }
    }
    frames = std::move(all);
}

} // namespace clrscope::inspect
