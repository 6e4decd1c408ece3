#include "symbols/statement_il.h"

#include <fmt/format.h>

namespace clrscope::symbols {

StatementIl::StatementIl(const CompiledBody& body) : body_(&body) {
    for (const Statement& each : body.statements) {
        starts_.emplace(each.node, each.il_offset);
    }
}

std::string StatementIl::of(const Statement& statement) {
    constexpr size_t kMostLines = 200;
    const Method& method = *body_->nodes[statement.node].method;
    // The JIT may have mapped none of a short method.
    const uint32_t start = body_->statements.empty() ? 0 : statement.il_offset;
    if (method.code == nullptr || start >= kEpilogue) {
        return "";
    }
    const auto [place, is_new] = listings_.try_emplace(&method);
    if (is_new) {
        place->second = method.code->listing_of(method.token);
    }
    const auto next = starts_.upper_bound({statement.node, start});
    const uint32_t end =
        next != starts_.end() && next->first == statement.node ? next->second : kNoIlOffset;
    const std::vector<IlLine>& lines = place->second;
    std::string text;
    size_t count = 0;
    for (auto line = std::ranges::lower_bound(lines, start, {}, &IlLine::offset);
         line != lines.end() && line->offset < end; ++line) {
        if (++count > kMostLines) {
            return text + "…\n";
        }
        text += fmt::format("{}: {}{}{}\n", il_label(line->offset), line->opcode,
                            line->operand.empty() ? "" : " ", line->operand);
    }
    return text;
}

} // namespace clrscope::symbols
