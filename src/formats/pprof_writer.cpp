#include "formats/gzip.h"
#include "formats/protobuf/serialized.h"
#include "formats/push_parts.h"
#include "pprof.pb.h"
#include "profile/endpoints.h"

namespace clrscope::formats {
namespace {

using namespace profile;

class PprofWriter {
public:
    explicit PprofWriter(const Analysis& analysis)
        : analysis_(&analysis), profile_(&analysis.profile) {
        strings_.of("");
    }

    const pprof::Profile& write(const ExportText& text, const ExportPart& part) {
        const Metric& metric = analysis_->metric();
        const bool has_counts =
            analysis_->selection.weight.samples != 0 && metric.name != "samples";
        if (has_counts) {
            set_type(*file_.add_sample_types(), "samples", "count");
        }
        for (pprof::ValueType* type : {file_.add_sample_types(), file_.mutable_period_type()}) {
            set_type(*type, metric.name, kUnitNames[index_of(metric.unit)]);
        }
        for (const auto& [thread, pieces] : part.pieces) {
            for (const Piece& piece : pieces) {
                add_sample(profile_->threads[thread], piece, has_counts);
            }
        }
        locations_.for_each(
            [&](uint32_t id, LocationId own) { add_location(id, profile_->locations[own]); });
        add_functions_and_mappings();
        const auto [start, end] = analysis_->period();
        file_.set_time(profile_->settings.unix_start != 0
                           ? profile_->settings.unix_start + start + part.delay
                           : 0);
        file_.set_duration(end - start);
        file_.add_comments(string(text.title));
        for (const std::string& note : text.notes) {
            file_.add_comments(string(note));
        }
        strings_.for_each([&](uint32_t, const std::string& own) { file_.add_strings(own); });
        return file_;
    }

private:
    uint32_t string(std::string_view text) { return strings_.of(printable(text)); }

    void set_type(pprof::ValueType& type, std::string_view name, std::string_view unit) {
        type.set_type(string(name));
        type.set_unit(string(unit));
    }

    void add_sample(const Thread& thread, const Piece& piece, bool has_counts) {
        pprof::Sample& sample = *file_.add_samples();
        for (const LocationId location : locations_of(*profile_, piece.stack)) {
            sample.add_locations(locations_.of(location));
        }
        if (has_counts) {
            sample.add_values(piece.samples);
        }
        sample.add_values(piece.weight);
        const auto label = [&](std::string_view key, auto set, uint32_t value) {
            if (value != 0) {
                pprof::Label& own = *sample.add_labels();
                own.set_key(string(key));
                (own.*set)(value);
            }
        };
        constexpr auto kText = &pprof::Label::set_text;
        label("thread", kText, string(thread.name));
        label("tid", &pprof::Label::set_number, thread.tid);
        label("pid", &pprof::Label::set_number, profile_->processes[thread.process].pid);
        if (piece.request != RequestId::None) {
            const Request& request = profile_->requests[piece.request];
            label("endpoint", kText, string(profile_->texts[request.endpoint]));
            label("trace_id", kText, string(trace_text(request)));
            label("span_id", kText, string(span_text(piece.span)));
        }
    }

    void add_location(uint32_t id, const Location& location) {
        pprof::Location& own = *file_.add_locations();
        own.set_id(id);
        if (const ModuleId module = profile_->functions[location.frames[0].function].module;
            module != ModuleId::None) {
            own.set_mapping(mappings_.of(module));
        }
        own.set_address(location.offset);
        for (size_t index = location.frames.size(); index-- > 0;) {
            pprof::Line& line = *own.add_lines();
            line.set_function(functions_.of(location.frames[index].function));
            line.set_number(location.frames[index].line);
        }
    }

    void add_functions_and_mappings() {
        const auto files = files_of_functions(*profile_);
        functions_.for_each([&](uint32_t id, FunctionId function) {
            // Without a system name, pprof leaves the type arguments in the name.
            pprof::Function& own = *file_.add_functions();
            own.set_id(id);
            own.set_name(string(profile_->functions[function].name));
            own.set_file(string(profile_->files[files[function]].path));
        });
        mappings_.for_each([&](uint32_t id, ModuleId module) {
            pprof::Mapping& own = *file_.add_mappings();
            own.set_id(id);
            own.set_file(string(profile_->modules[module].path));
            own.set_build_id(string(profile_->modules[module].id));
            own.set_has_functions(true);
            own.set_has_files(true);
            own.set_has_lines(true);
            own.set_has_inlines(true);
        });
    }

    const Analysis* analysis_;
    const Profile* profile_;
    pprof::Profile file_;
    Numbering<std::string> strings_;
    Numbering<LocationId> locations_{1};
    Numbering<FunctionId> functions_{1};
    Numbering<ModuleId> mappings_{1};
};

} // namespace

std::string pprof_of(const Analysis& analysis, const ExportText& text, const ExportPart& part) {
    return serialized(PprofWriter(analysis).write(text, part));
}

void write_pprof(const Analysis& analysis, const ExportText& text, Output& out) {
    out.write(gzip(pprof_of(analysis, text, {pieces_by_stack(analysis, WithSpans::Yes)})));
}

} // namespace clrscope::formats
