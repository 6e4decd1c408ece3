#include "formats/export_parts.h"
#include "formats/exports.h"

#include <fmt/format.h>

#include <numeric>

namespace clrscope::formats {
namespace {

using namespace profile;

// Each sample spells its stack out, and a browser holds no more than about 500 MB of JSON.
constexpr uint64_t kMostSamples = 1'000'000;

Pieces pieces_to_write(const Analysis& analysis) {
    Pieces pieces = pieces_in_time(analysis);
    size_t count = 0;
    for (auto& [thread, own] : pieces) {
        std::vector<Piece> runs;
        for (const Piece& piece : own) {
            if (runs.empty() || runs.back().stack != piece.stack) {
                runs.push_back({0, piece.stack});
            }
            runs.back().weight += piece.weight;
        }
        count += runs.size();
        own = std::move(runs);
    }
    if (count <= kMostSamples) {
        return pieces;
    }
    note("{} are too many for speedscope, so equal stacks are summed and their order in time is "
         "lost. --from and --to keep it for a part.",
         counted(count, "sample"));
    return pieces_by_stack(analysis);
}

} // namespace

void write_speedscope(const Analysis& analysis, const ExportText& text, Output& out) {
    const Profile& profile = analysis.profile;
    const Unit unit = analysis.metric().unit;
    out.print(R"({{"$schema":"https://www.speedscope.app/file-format-schema.json","name":{},)"
              R"("exporter":{},"profiles":[)",
              json_text(text.title),
              json_text(fmt::format("clrscope@{} {}", text.version, analysis.selection.metric)));
    const Pieces pieces = pieces_to_write(analysis);
    Numbering<FunctionId> frames;
    std::string_view comma;
    // It opens on the first, which is the heaviest thread.
    const auto threads = ranked(pieces, [](const std::vector<Piece>& own) {
        return std::transform_reduce(own.begin(), own.end(), uint64_t{0}, std::plus(),
                                     std::mem_fn(&Piece::weight));
    });
    for (const auto& [thread, own] : threads) {
        out.print(
            R"({}{{"type":"sampled","name":{},"unit":"{}","startValue":0,"endValue":{},"samples":[)",
            std::exchange(comma, ",\n"), json_text(thread_title(analysis, thread)),
            unit == Unit::Count ? "none" : kUnitNames[index_of(unit)],
            analysis.selection.by_thread[thread].total);
        std::vector<uint64_t> weights;
        for (const Piece& piece : own) {
            std::vector<uint32_t> ids;
            for (const FunctionId function : functions_of(profile, piece.stack)) {
                ids.push_back(frames.of(function));
            }
            out.print("{}[{}]", weights.empty() ? "" : ",", fmt::join(ids, ","));
            weights.push_back(piece.weight);
        }
        out.print(R"(],"weights":[{}]}})", fmt::join(weights, ","));
    }
    out.write(R"(],"shared":{"frames":[)");
    const auto files = files_of_functions(profile);
    frames.for_each([&](uint32_t number, FunctionId id) {
        const std::string& file = profile.files[files[id]].path;
        out.print(R"({}{{"name":{}{}}})", number == 0 ? "\n" : ",\n",
                  json_text(profile.functions[id].name),
                  file.empty() ? "" : R"(,"file":)" + json_text(file));
    });
    out.write("]}}\n");
}

} // namespace clrscope::formats
