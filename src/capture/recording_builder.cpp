#include "capture/recording_builder.h"

namespace clrscope::capture {
namespace {

using namespace profile;

// New stacks never stop coming, so at this many the known ones are forgotten and written again as
// they recur. That keeps memory flat. It is what a hash table of 3 MB holds.
constexpr size_t kMostKnownStacks = 229'000;
constexpr size_t kMostWholeStacks = 28'000;
constexpr size_t kMostKnownTexts = 28'000;

} // namespace

template <class Row, class Id>
Id RecordingBuilder::intern(std::map<Row, Id>& known, const Row& row) {
    const auto [place, is_new] = known.try_emplace(row);
    if (is_new) {
        place->second = writer_.add(row);
    }
    return place->second;
}

FunctionId RecordingBuilder::function(const symbols::Function& function) {
    const ModuleId module = function.module ? intern(modules_, *function.module) : ModuleId::None;
    return intern(functions_,
                  Function{function.name, function.kind, module, function.namespace_length,
                           function.qualified, function.parameters});
}

LocationId RecordingBuilder::location(const symbols::Location& location) {
    Location row{{}, location.offset, location.tier, CodeId{location.code}, location.code_offset};
    for (const symbols::Frame& frame : location.frames) {
        const FileId file =
            frame.source.file != nullptr ? intern(files_, *frame.source.file) : FileId::None;
        row.frames.push_back(
            {function(frame.function), frame.token, frame.il_offset, file, frame.source.line});
    }
    return intern(locations_, row);
}

LocationId RecordingBuilder::location(const symbols::Function& function) {
    return location(symbols::Location{{{function, 0, symbols::kNoIlOffset, {}}}, 0});
}

LocationId RecordingBuilder::marker(std::string_view name) {
    return location(symbols::Function{std::string(name), FunctionKind::Marker, nullptr});
}

StackId RecordingBuilder::stack(std::span<const LocationId> locations) {
    if (whole_stacks_.size() >= kMostWholeStacks) {
        whole_stacks_.clear();
    }
    const auto [place, is_new] =
        whole_stacks_.try_emplace(absl::HashOf(text_of(bytes_of_items(locations))), StackId::Empty);
    for (const LocationId location : locations.first(is_new ? locations.size() : 0)) {
        place->second = under(place->second, location);
    }
    return place->second;
}

StackId RecordingBuilder::under(StackId parent, LocationId location) {
    if (stacks_.size() >= kMostKnownStacks) {
        stacks_.clear();
    }
    const auto [place, is_new] = stacks_.try_emplace({parent, location});
    if (is_new) {
        place->second = writer_.add(Stack{parent, location});
    }
    return place->second;
}

StackId RecordingBuilder::variant(std::span<const LocationId> locations, const Context& context) {
    const StackId id =
        writer_.add(Stack{stack(locations.first(locations.size() - 1)), locations.back()});
    writer_.add(id, context);
    return id;
}

TextId RecordingBuilder::text(const std::string& text) {
    if (texts_.size() >= kMostKnownTexts) {
        texts_.clear();
    }
    const auto [place, is_new] = texts_.try_emplace(text);
    if (is_new) {
        place->second = writer_.add(text);
    }
    return place->second;
}

void RecordingBuilder::event(Nanos time, ThreadId thread, const std::string& name,
                             const std::string& detail) {
    writer_.add(Event{time, thread, text(name), text(detail)});
}

void RecordingBuilder::inlining(const symbols::Inlining& inlining) {
    const Inlining row{function(inlining.caller), function(inlining.callee), inlining.certain};
    if (inlinings_.insert(row).second) {
        writer_.add(row);
    }
}

} // namespace clrscope::capture
