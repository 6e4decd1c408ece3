// The Firefox Profiler's processed format, which unlike Gecko's has weights. The profiler upgrades
// older versions as it reads, and in this one each thread has its own tables, stored by column.

#include "base/short_text.h"
#include "formats/export_parts.h"
#include "formats/exports.h"
#include "profile/collections.h"
#include "profile/process_names.h"

#include <fmt/format.h>

namespace clrscope::formats {
namespace {

using namespace profile;

// In the order of Category, and then the default, which must be grey.
constexpr std::string_view kCategories =
    R"([{"name":"Your code","color":"green","subcategories":["Other"]},)"
    R"({"name":"Framework","color":"blue","subcategories":["Other"]},)"
    R"({"name":"GC","color":"orange","subcategories":["Other"]},)"
    R"({"name":"JIT","color":"purple","subcategories":["Other"]},)"
    R"({"name":"Native","color":"yellow","subcategories":["Other"]},)"
    R"({"name":"Packages","color":"lightblue","subcategories":["Other"]},)"
    R"({"name":"Runtime","color":"brown","subcategories":["Other"]},)"
    R"({"name":"clrscope","color":"magenta","subcategories":["Other"]},)"
    R"({"name":"Other","color":"grey","subcategories":["Other"]}])";

std::string milliseconds(Nanos time) {
    return fmt::format("{}.{:06}", time / kMillisecond, time % kMillisecond);
}

class Columns {
public:
    explicit Columns(std::vector<std::string_view> names)
        : names_(std::move(names)), values_(names_.size()) {}

    // The columns that it leaves out are null.
    template <class... Values> void add(const Values&... values) {
        const std::array<std::string, sizeof...(values)> texts{fmt::to_string(values)...};
        for (size_t column = 0; column < names_.size(); ++column) {
            values_[column] += length_ == 0 ? "" : ",";
            values_[column] += column < texts.size() ? texts[column] : "null";
        }
        ++length_;
    }

    void write(std::string_view name, Output& out, std::string_view more = "") const {
        out.print(",\n\"{}\":{{{}\"length\":{}", name, more, length_);
        for (size_t column = 0; column < names_.size(); ++column) {
            out.print(",\"{}\":[{}]", names_[column], values_[column]);
        }
        out.write("}");
    }

private:
    std::vector<std::string_view> names_;
    std::vector<std::string> values_;
    size_t length_ = 0;
};

class ThreadWriter {
public:
    ThreadWriter(const Analysis& analysis, const Table<FunctionId, FileId>& files)
        : analysis_(&analysis), profile_(&analysis.profile), files_(&files) {}

    void write(ThreadId id, const std::vector<Piece>& pieces, Output& out) {
        const Thread& thread = profile_->threads[id];
        const Process& process = profile_->processes[thread.process];
        out.print(R"({{"name":{},"processName":{},"pid":"{}","tid":"{}","isMainThread":{},)"
                  R"("processType":"default","processStartupTime":0,"processShutdownTime":null,)"
                  R"("registerTime":0,"unregisterTime":null,"pausedRanges":[])",
                  json_text(thread_title(*analysis_, id)),
                  json_text(program_name(process.arguments)), process.pid,
                  fmt::format("{}.{}", thread.tid, index_of(id)), thread.tid == process.pid);
        write_samples(pieces, out);
        write_markers(id, out);
        write_tables(out);
        out.write(",\n\"stringArray\":[");
        strings_.for_each([&](uint32_t number, const std::string& text) {
            out.print("{}{}", number == 0 ? "" : ",", json_text(text));
        });
        out.write("]}");
    }

private:
    using FrameKey = std::tuple<FunctionId, uint32_t, Category>;
    static constexpr int64_t kNone = -1;

    void write_samples(const std::vector<Piece>& pieces, Output& out) {
        constexpr std::array<std::string_view, 3> kWeightTypes{"tracing-ms", "bytes", "samples"};
        const Unit unit = analysis_->metric().unit;
        Columns samples({"stack", "time", "weight"});
        for (const Piece& piece : pieces) {
            samples.add(stack_of(piece.stack), milliseconds(piece.time),
                        unit == Unit::Nanoseconds ? milliseconds(piece.weight)
                                                  : std::to_string(piece.weight));
        }
        samples.write("samples", out,
                      fmt::format(R"("weightType":"{}",)", kWeightTypes[index_of(unit)]));
    }

    void write_markers(ThreadId thread, Output& out) {
        constexpr int kInterval = 1;
        Columns markers({"name", "startTime", "endTime", "phase", "category", "data"});
        for (const Collection* each : selected_collections(*analysis_)) {
            if (each->thread == thread) {
                markers.add(strings_.of(label_of(*each)), milliseconds(each->time),
                            milliseconds(each->time + each->duration), kInterval,
                            index_of(Category::Gc));
            }
        }
        markers.write("markers", out);
    }

    int64_t stack_of(StackId stack) {
        const auto [place, is_new] = known_.try_emplace(stack, kNone);
        Category category = Category::Native;
        for (const Frame& frame : is_new ? frames_of(*profile_, stack) : std::vector<Frame>()) {
            category = category_under(category,
                                      own_category(*profile_, profile_->functions[frame.function]));
            place->second = stacks_.of({place->second, {frame.function, frame.line, category}});
        }
        return place->second;
    }

    void write_tables(Output& out) {
        Numbering<FrameKey> frames;
        Numbering<FunctionId> functions;
        Numbering<ModuleId> modules;
        Columns stack_table({"frame", "prefix", "category", "subcategory"});
        stacks_.for_each([&](uint32_t, const std::pair<int64_t, FrameKey>& row) {
            stack_table.add(frames.of(row.second),
                            row.first == kNone ? "null" : std::to_string(row.first),
                            index_of(std::get<Category>(row.second)), 0);
        });
        stack_table.write("stackTable", out);
        Columns frame_table({"func", "line", "category", "subcategory", "address", "inlineDepth",
                             "innerWindowID", "nativeSymbol", "implementation", "column"});
        frames.for_each([&](uint32_t, const FrameKey& row) {
            const auto [function, line, category] = row;
            frame_table.add(functions.of(function), line == 0 ? "null" : std::to_string(line),
                            index_of(category), 0, kNone, 0, 0);
        });
        frame_table.write("frameTable", out);
        Columns function_table({"name", "resource", "fileName", "isJS", "relevantForJS",
                                "lineNumber", "columnNumber"});
        functions.for_each([&](uint32_t, FunctionId id) {
            const Function& function = profile_->functions[id];
            const std::string& file = profile_->files[(*files_)[id]].path;
            function_table.add(
                strings_.of(function.name),
                function.module == ModuleId::None ? kNone : modules.of(function.module),
                file.empty() ? "null" : std::to_string(strings_.of(file)), false, false);
        });
        function_table.write("funcTable", out);
        Columns resources({"name", "type", "lib", "host"});
        modules.for_each([&](uint32_t, ModuleId id) {
            resources.add(strings_.of(std::string(base_name(profile_->modules[id].path))), 0);
        });
        resources.write("resourceTable", out);
        Columns({"libIndex", "address", "name", "functionSize"}).write("nativeSymbols", out);
    }

    const Analysis* analysis_;
    const Profile* profile_;
    const Table<FunctionId, FileId>* files_;
    Numbering<std::string> strings_;
    Numbering<std::pair<int64_t, FrameKey>> stacks_;
    absl::flat_hash_map<StackId, int64_t> known_;
};

} // namespace

void write_firefox(const Analysis& analysis, const ExportText& text, Output& out) {
    const Settings& settings = analysis.profile.settings;
    std::string notes;
    for (const std::string& note : text.notes) {
        notes += fmt::format(R"({}{{"label":"Note","format":"string","value":{}}})",
                             notes.empty() ? "" : ",", json_text(note));
    }
    out.print(
        R"({{"meta":{{"version":29,"preprocessedProfileVersion":48,"product":{},"interval":{},)"
        R"("startTime":{},"processType":0,"stackwalk":1,"symbolicated":true,)"
        R"("usesOnlyOneStackType":true,"sourceCodeIsNotOnSearchfox":true,"markerSchema":[],)"
        R"("categories":{},"extra":[{{"label":{},"entries":[{}]}}]}},"libs":[],"threads":[)",
        json_text(text.title),
        milliseconds(settings.rate != 0 ? kSecond / settings.rate : kMillisecond),
        milliseconds(settings.unix_start), kCategories, json_text("clrscope " + text.version),
        notes);
    const auto files = files_of_functions(analysis.profile);
    std::string_view comma;
    for (const auto& [thread, pieces] : pieces_in_time(analysis)) {
        out.write(std::exchange(comma, ",\n"));
        ThreadWriter(analysis, files).write(thread, pieces, out);
    }
    out.write("]}\n");
}

} // namespace clrscope::formats
