#include "symbols/missing_calls.h"

#include <map>
#include <set>

namespace clrscope::symbols {
namespace {

// How far to follow calls into what a vanished method calls in turn.
constexpr unsigned kDeepestFollowed = 3;

// Machine calls by the IL offset of their statement. Every statement has an entry.
std::map<uint32_t, size_t> count_machine_calls(const CompiledBody& body) {
    const std::vector<Statement>& statements = body.statements;
    std::vector<size_t> calls;
    for (const MachineStep& step : body.steps) {
        if (step.kind <= MachineStep::Kind::TailCall) {
            calls.push_back(step.offset);
        }
    }
    std::map<uint32_t, size_t> counts{{0, 0}};
    auto call = calls.begin();
    uint32_t statement = 0;
    for (size_t index = 0; index <= statements.size(); ++index) {
        const size_t start = index == 0 ? 0 : statements[index - 1].native_offset;
        const size_t end = index < statements.size() ? statements[index].native_offset : body.size;
        if (index != 0 && statements[index - 1].il_offset < kEpilogue) {
            statement = statements[index - 1].il_offset;
        }
        if (start < std::min<size_t>(end, body.size)) {
            const auto after = std::lower_bound(call, calls.end(), end);
            counts[statement] += static_cast<size_t>(after - std::exchange(call, after));
        }
    }
    return counts;
}

void add_callee(const Method& method, uint32_t token, unsigned depth, std::set<uint32_t>& seen,
                std::vector<Function>& out) {
    AssemblyCode& file = *method.code;
    const uint32_t definition = file.definition_of(token);
    if (!seen.insert(token).second || definition == method.token ||
        (definition != 0 && file.traits_of(definition).forbids_inlining)) {
        return;
    }
    const RawMethod callee = file.method(token);
    out.push_back({csharp_name(callee), FunctionKind::Managed,
                   definition != 0 ? method.function.module : nullptr, namespace_length(callee)});
    if (definition != 0 && depth > 0) {
        for (const IlStep& step : file.steps_of(definition)) {
            if (step.names_method()) {
                add_callee(method, step.token, depth - 1, seen, out);
            }
        }
    }
}

} // namespace

std::vector<Function> find_missing_calls(const CompiledBody& body) {
    if (body.has_tree || body.steps.empty()) {
        return {};
    }
    const Method& method = *body.nodes.front().method;
    const auto machine_calls = count_machine_calls(body);
    std::map<uint32_t, std::vector<uint32_t>> tokens_by_statement;
    for (const IlStep& step : method.steps()) {
        if (step.names_method()) {
            tokens_by_statement[std::prev(machine_calls.upper_bound(step.offset))->first].push_back(
                step.token);
        }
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
