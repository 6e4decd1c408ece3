#include "formats/export_parts.h"

#include "profile/process_names.h"
#include "support/text.h"

namespace clrscope::formats {

using namespace profile;

Pieces pieces_in_time(const Analysis& analysis) {
    Pieces pieces;
    for_each_selected(analysis.profile, analysis.selection, [&](const Selected& each) {
        pieces[each.thread].push_back(
            {each.time, each.stack, each.weight.total, each.weight.samples});
    });
    for (auto& [thread, own] : pieces) {
        std::ranges::stable_sort(own, {}, &Piece::time);
    }
    return pieces;
}

Pieces pieces_by_stack(const Analysis& analysis, WithSpans spans) {
    Pieces pieces;
    absl::flat_hash_map<std::tuple<ThreadId, StackId, RequestId, uint64_t>, size_t> places;
    for_each_selected(analysis.profile, analysis.selection, [&](const Selected& each) {
        const Context context = spans == WithSpans::Yes ? each.context : Context{};
        std::vector<Piece>& own = pieces[each.thread];
        const auto [place, is_new] = places.try_emplace(
            {each.thread, each.stack, context.request, context.span}, own.size());
        Piece& piece =
            is_new ? own.emplace_back(Piece{0, each.stack, 0, 0, context.request, context.span})
                   : own[place->second];
        piece.weight += each.weight.total;
        piece.samples += each.weight.samples;
    });
    return pieces;
}

std::vector<LocationId> locations_of(const Profile& profile, StackId stack) {
    std::vector<LocationId> locations;
    for (; stack != StackId::Empty; stack = profile.stacks[stack].parent) {
        locations.push_back(profile.stacks[stack].location);
    }
    return locations;
}

std::vector<FunctionId> functions_of(const Profile& profile, StackId stack) {
    std::vector<FunctionId> functions;
    for (const Frame& frame : frames_of(profile, stack)) {
        if (functions.empty() || functions.back() != frame.function ||
            profile.functions[frame.function].kind != FunctionKind::Nameless) {
            functions.push_back(frame.function);
        }
    }
    return functions;
}

Table<FunctionId, FileId> files_of_functions(const Profile& profile) {
    Table<FunctionId, FileId> files(profile.functions.size());
    for (const Location& location : profile.locations) {
        for (const Frame& frame : location.frames) {
            files[frame.function] =
                files[frame.function] != FileId::None ? files[frame.function] : frame.file;
        }
    }
    return files;
}

std::string thread_title(const Analysis& analysis, ThreadId id) {
    const Thread& thread = analysis.profile.threads[id];
    const Process& process = analysis.profile.processes[thread.process];
    std::string title = thread.name.empty() ? "Thread" : thread.name;
    if (thread.tid != 0 && !title.ends_with(fmt::format(" {}", thread.tid))) {
        title += fmt::format(" (tid {})", thread.tid);
    }
    return analysis.selection.processes.size() > 1
               ? fmt::format("{}: {}", program_name(process.arguments), title)
               : title;
}

std::string json_text(std::string_view text) {
    return fmt::format("\"{}\"", escaped(printable(text), "\"\\"));
}

} // namespace clrscope::formats
