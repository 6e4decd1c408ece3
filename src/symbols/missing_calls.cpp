#include "symbols/missing_calls.h"

#include <Zydis/Zydis.h>

#include <map>
#include <set>

namespace clrscope::symbols {
namespace {

// How far to follow calls into what a vanished method calls in turn.
constexpr unsigned kDeepestFollowed = 3;

bool leaves_method(const ZydisDecodedInstruction& instruction, size_t end, size_t code_size) {
    if (instruction.mnemonic != ZYDIS_MNEMONIC_JMP) {
        return instruction.mnemonic == ZYDIS_MNEMONIC_CALL;
    }
    if (instruction.raw.imm[0].is_relative != 0) {
        return end + instruction.raw.imm[0].value.u >= code_size;
    }
    // A tail call: other indirect jumps are switches.
    return instruction.raw.rex.W != 0 || instruction.raw.modrm.mod != 3;
}

// Machine calls by the IL offset of their statement. Every statement has an entry.
std::map<uint32_t, size_t> count_machine_calls(Bytes code,
                                               const std::vector<Statement>& statements) {
    std::map<uint32_t, size_t> counts{{0, 0}};
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    auto next = statements.begin();
    uint32_t statement = 0;
    ZydisDecodedInstruction instruction;
    for (size_t at = 0; at < code.size(); at += instruction.length) {
        if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, nullptr, &code[at],
                                                        code.size() - at, &instruction))) {
            return {};
        }
        for (; next != statements.end() && next->native_offset <= at; ++next) {
            statement = next->il_offset < kEpilogue ? next->il_offset : statement;
        }
        counts[statement] +=
            leaves_method(instruction, at + instruction.length, code.size()) ? 1 : 0;
    }
    return counts;
}

void add_callee(const Method& method, uint32_t token, unsigned depth, std::set<uint32_t>& seen,
                std::vector<Function>& out) {
    AssemblyFile& file = *method.file;
    const uint32_t definition = file.definition_of(token);
    if (!seen.insert(token).second || definition == method.token ||
        (definition != 0 && file.forbids_inlining(definition))) {
        return;
    }
    const RawMethod callee = file.method(token);
    out.push_back({csharp_name(callee), FunctionKind::Managed,
                   definition != 0 ? method.function.module : nullptr, namespace_length(callee)});
    if (definition != 0 && depth > 0) {
        for (const IlCall& call : find_il_calls(file.il_of(definition))) {
            add_callee(method, call.token, depth - 1, seen, out);
        }
    }
}

} // namespace

std::vector<Function> find_missing_calls(const Method& method, Bytes machine_code,
                                         const std::vector<Statement>& statements) {
    const auto machine_calls = machine_code.empty() || method.calls().empty()
                                   ? std::map<uint32_t, size_t>{}
                                   : count_machine_calls(machine_code, statements);
    if (machine_calls.empty()) {
        return {};
    }
    std::map<uint32_t, std::vector<uint32_t>> tokens_by_statement;
    for (const IlCall& call : method.calls()) {
        tokens_by_statement[std::prev(machine_calls.upper_bound(call.offset))->first].push_back(
            call.token);
    }
    std::vector<Function> missing;
    std::set<uint32_t> seen;
    for (const auto& [statement, tokens] : tokens_by_statement) {
        const size_t made = machine_calls.at(statement);
        if (made < tokens.size()) {
            for (const uint32_t token : tokens) {
                add_callee(method, token, made == 0 ? kDeepestFollowed : 0, seen, missing);
            }
        }
    }
    return missing;
}

} // namespace clrscope::symbols
