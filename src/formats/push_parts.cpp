#include "formats/push_parts.h"

namespace clrscope::formats {
namespace {

using PieceOfThread = std::pair<profile::ThreadId, Piece>;

void add_parts(const profile::Analysis& analysis, std::span<const PieceOfThread> all,
               PartLimits limits, std::vector<ExportPart>& parts) {
    ExportPart part{{}, parts.size() * kMillisecond};
    for (const auto& [thread, piece] : all.first(all.size() <= limits.samples ? all.size() : 0)) {
        part.pieces[thread].push_back(piece);
    }
    if (all.size() <= 1 ||
        (!part.pieces.empty() && pprof_of(analysis, {}, part).size() <= limits.bytes)) {
        parts.push_back(std::move(part));
        return;
    }
    add_parts(analysis, all.first(all.size() / 2), limits, parts);
    add_parts(analysis, all.subspan(all.size() / 2), limits, parts);
}

} // namespace

std::vector<ExportPart> split_into_parts(const profile::Analysis& analysis, PartLimits limits) {
    std::vector<PieceOfThread> all;
    for (const auto& [thread, pieces] : pieces_by_stack(analysis, WithSpans::Yes)) {
        for (const Piece& piece : pieces) {
            all.emplace_back(thread, piece);
        }
    }
    std::vector<ExportPart> parts;
    add_parts(analysis, all, limits, parts);
    return parts;
}

} // namespace clrscope::formats
