#include "formats/export_parts.h"
#include "formats/exports.h"
#include "formats/gzip.h"
#include "formats/pprof_fields.h"
#include "profile/endpoints.h"

#include <protozero/pbf_writer.hpp>

namespace clrscope::formats {
namespace {

using namespace profile;
using protozero::pbf_writer;

class PprofWriter {
public:
    explicit PprofWriter(const Analysis& analysis)
        : analysis_(&analysis), profile_(&analysis.profile) {
        strings_.of("");
    }

    std::string write(const ExportText& text) {
        const Metric metric = analysis_->metric();
        const bool has_counts =
            analysis_->selection.weight.samples != 0 && metric.name != "samples";
        if (has_counts) {
            add_type(pprof::Profile::SampleType, "samples", "count");
        }
        for (const uint32_t field : {pprof::Profile::SampleType, pprof::Profile::PeriodType}) {
            add_type(field, metric.name, kUnitNames[index_of(metric.unit)]);
        }
        for (const auto& [thread, pieces] : pieces_by_stack(*analysis_, WithSpans::Yes)) {
            for (const Piece& piece : pieces) {
                add_sample(profile_->threads[thread], piece, has_counts);
            }
        }
        locations_.for_each(
            [&](uint32_t id, LocationId own) { add_location(id, profile_->locations[own]); });
        add_functions_and_mappings();
        const auto [start, end] = analysis_->period();
        file_.add_uint64(pprof::Profile::Time, profile_->settings.unix_start != 0
                                                   ? profile_->settings.unix_start + start
                                                   : 0);
        file_.add_uint64(pprof::Profile::Duration, end - start);
        file_.add_uint32(pprof::Profile::Comment, string(text.title));
        for (const std::string& note : text.notes) {
            file_.add_uint32(pprof::Profile::Comment, string(note));
        }
        strings_.for_each([&](uint32_t, const std::string& own) {
            file_.add_string(pprof::Profile::String, own);
        });
        return std::move(bytes_);
    }

private:
    uint32_t string(std::string_view text) { return strings_.of(printable(text)); }

    void add_type(uint32_t field, std::string_view name, std::string_view unit) {
        pbf_writer type(file_, field);
        type.add_uint32(pprof::ValueType::Type, string(name));
        type.add_uint32(pprof::ValueType::Unit, string(unit));
    }

    void add_sample(const Thread& thread, const Piece& piece, bool has_counts) {
        pbf_writer sample(file_, pprof::Profile::Sample);
        std::vector<uint32_t> ids;
        for (const LocationId location : locations_of(*profile_, piece.stack)) {
            ids.push_back(locations_.of(location));
        }
        sample.add_packed_uint32(pprof::Sample::Location, ids.begin(), ids.end());
        const std::array values{piece.samples, piece.weight};
        sample.add_packed_uint64(pprof::Sample::Value, values.begin() + (has_counts ? 0 : 1),
                                 values.end());
        const auto label = [&](std::string_view key, uint32_t field, uint32_t value) {
            if (value != 0) {
                pbf_writer own(sample, pprof::Sample::Label);
                own.add_uint32(pprof::Label::Key, string(key));
                own.add_uint32(field, value);
            }
        };
        label("thread", pprof::Label::String, string(thread.name));
        label("tid", pprof::Label::Number, thread.tid);
        label("pid", pprof::Label::Number, profile_->processes[thread.process].pid);
        if (piece.request != RequestId::None) {
            const Request& request = profile_->requests[piece.request];
            label("endpoint", pprof::Label::String, string(profile_->texts[request.endpoint]));
            label("trace_id", pprof::Label::String, string(trace_text(request)));
            label("span_id", pprof::Label::String, string(span_text(piece.span)));
        }
    }

    void add_location(uint32_t id, const Location& location) {
        pbf_writer own(file_, pprof::Profile::Location);
        own.add_uint32(pprof::Location::Id, id);
        if (const ModuleId module = profile_->functions[location.frames[0].function].module;
            module != ModuleId::None) {
            own.add_uint32(pprof::Location::Mapping, mappings_.of(module));
        }
        own.add_uint64(pprof::Location::Address, location.offset);
        for (size_t index = location.frames.size(); index-- > 0;) {
            pbf_writer line(own, pprof::Location::Line);
            line.add_uint32(pprof::Line::Function, functions_.of(location.frames[index].function));
            line.add_uint32(pprof::Line::Number, location.frames[index].line);
        }
    }

    void add_functions_and_mappings() {
        const auto files = files_of_functions(*profile_);
        functions_.for_each([&](uint32_t id, FunctionId function) {
            // Without a system name, pprof leaves the type arguments in the name.
            pbf_writer own(file_, pprof::Profile::Function);
            own.add_uint32(pprof::Function::Id, id);
            own.add_uint32(pprof::Function::Name, string(profile_->functions[function].name));
            own.add_uint32(pprof::Function::File, string(profile_->files[files[function]].path));
        });
        mappings_.for_each([&](uint32_t id, ModuleId module) {
            pbf_writer own(file_, pprof::Profile::Mapping);
            own.add_uint32(pprof::Mapping::Id, id);
            own.add_uint32(pprof::Mapping::File, string(profile_->modules[module].path));
            own.add_uint32(pprof::Mapping::BuildId, string(profile_->modules[module].id));
            for (const uint32_t field : {pprof::Mapping::HasFunctions, pprof::Mapping::HasFiles,
                                         pprof::Mapping::HasLines, pprof::Mapping::HasInlines}) {
                own.add_bool(field, true);
            }
        });
    }

    const Analysis* analysis_;
    const Profile* profile_;
    std::string bytes_;
    pbf_writer file_{bytes_};
    Numbering<std::string> strings_;
    Numbering<LocationId> locations_{1};
    Numbering<FunctionId> functions_{1};
    Numbering<ModuleId> mappings_{1};
};

} // namespace

void write_pprof(const Analysis& analysis, const ExportText& text, Output& out) {
    const std::string bytes = PprofWriter(analysis).write(text);
    if (bytes.size() > INT32_MAX) {
        fail(
            "this needs more than the 2 GB that a pprof file can have. Narrow it with --from, --to "
            "or --thread.");
    }
    out.write(gzip(bytes));
}

} // namespace clrscope::formats
