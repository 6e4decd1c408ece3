#include "formats/protobuf/serialized.h"
#include "formats/push_parts.h"
#include "otlp.pb.h"
#include "profile/process_names.h"

namespace clrscope::formats {
namespace {

using namespace profile;

// A number, if its text is empty.
using Attribute = std::tuple<std::string, std::string, uint32_t>;

// A trace's two halves, and a span.
using Link = std::array<uint64_t, 3>;

std::string big_endian(uint64_t value) {
    const auto bytes = std::bit_cast<std::array<char, sizeof value>>(value);
    return {bytes.rbegin(), bytes.rend()};
}

void add_link(otlp::Dictionary& dictionary, const Link& link) {
    otlp::Link& own = *dictionary.add_links();
    own.set_trace(big_endian(link[0]) + big_endian(link[1]));
    own.set_span(big_endian(link[2]));
}

void set_value(otlp::Value& value, const Attribute& attribute) {
    if (const auto& [key, text, number] = attribute; text.empty()) {
        value.set_number(number);
    } else {
        value.set_text(printable(text));
    }
}

class OtlpWriter {
public:
    explicit OtlpWriter(const Analysis& analysis)
        : analysis_(&analysis), profile_(&analysis.profile) {
        strings_.of("");
    }

    std::string write(const ExportText& text, const ExportPart& part) {
        otlp::Request request;
        for (const ProcessId process : analysis_->selection.processes) {
            otlp::ResourceProfiles& resource = *request.add_resources();
            describe(*resource.mutable_resource(), profile_->processes[process], part);
            otlp::ScopeProfiles& scope = *resource.add_scopes();
            scope.mutable_scope()->set_name("clrscope");
            scope.mutable_scope()->set_version(text.version);
            fill_profile(*scope.add_profiles(), process, part);
        }
        fill_dictionary(*request.mutable_dictionary());
        return serialized(request);
    }

private:
    uint32_t string(std::string_view text) { return strings_.of(printable(text)); }

    static void describe(otlp::Resource& resource, const Process& process, const ExportPart& part) {
        std::vector<Attribute> attributes{{"process.pid", "", process.pid},
                                          {"process.runtime.version", process.runtime, 0}};
        Labels labels = part.labels != nullptr ? *part.labels : process.labels;
        labels.emplace(label::kService, program_name(process.arguments));
        for (const auto& [name, value] : labels) {
            const auto* known = std::ranges::find(kOtelNames, name, &OtelName::label);
            if (name != label::kPid && name != label::kRuntime) {
                attributes.emplace_back(known != kOtelNames.end() ? known->attribute : name, value,
                                        0);
            }
        }
        for (const Attribute& attribute : attributes) {
            if (const auto& [key, text, number] = attribute; !text.empty() || number != 0) {
                otlp::KeyValue& pair = *resource.add_attributes();
                pair.set_key(key);
                set_value(*pair.mutable_value(), attribute);
            }
        }
    }

    void fill_profile(otlp::Profile& profile, ProcessId process, const ExportPart& part) {
        profile.mutable_sample_type()->set_type(string(analysis_->selection.metric));
        profile.mutable_sample_type()->set_unit(
            string(kUnitNames[index_of(analysis_->metric().unit)]));
        // Pyroscope names a profile after the type of its period, and drops one without.
        *profile.mutable_period_type() = profile.sample_type();
        const Weight& all = analysis_->selection.weight;
        profile.set_period(std::max<uint64_t>(all.total / std::max<uint64_t>(all.samples, 1), 1));
        for (const auto& [id, own] : part.pieces) {
            if (profile_->threads[id].process == process) {
                add_samples(profile, profile_->threads[id], own);
            }
        }
        const auto [start, end] = analysis_->period();
        profile.set_time(profile_->settings.unix_start + start + part.delay);
        profile.set_duration(end - start);
    }

    void add_samples(otlp::Profile& profile, const Thread& thread,
                     const std::vector<Piece>& pieces) {
        std::vector<uint32_t> attributes;
        if (!thread.name.empty()) {
            attributes.push_back(attributes_.of({"thread.name", thread.name, 0}));
        }
        if (thread.tid != 0) {
            attributes.push_back(attributes_.of({"thread.id", "", thread.tid}));
        }
        for (const Piece& piece : pieces) {
            otlp::Sample& sample = *profile.add_samples();
            sample.set_stack(stacks_.of(piece.stack));
            sample.mutable_attributes()->Add(attributes.begin(), attributes.end());
            const Request& request = profile_->requests[piece.request];
            if (piece.request != RequestId::None) {
                sample.add_attributes(
                    attributes_.of({"endpoint", profile_->texts[request.endpoint], 0}));
            }
            if (piece.span != 0) {
                sample.set_link(links_.of({request.trace_high, request.trace_low, piece.span}));
            }
            sample.add_values(piece.weight);
        }
    }

    void fill_location(otlp::Location& own, const Location& location) {
        const ModuleId module = profile_->functions[location.frames[0].function].module;
        own.set_mapping(module != ModuleId::None ? mappings_.of(module) : 0);
        for (size_t index = location.frames.size(); index-- > 0;) {
            otlp::Line& line = *own.add_lines();
            line.set_function(functions_.of(location.frames[index].function));
            line.set_number(location.frames[index].line);
        }
    }

    void fill_dictionary(otlp::Dictionary& dictionary) {
        dictionary.add_mappings();
        dictionary.add_locations();
        dictionary.add_functions();
        // Some decoders want ids of their full length also in the empty link.
        add_link(dictionary, {});
        dictionary.add_attributes();
        dictionary.add_stacks();
        stacks_.for_each([&](uint32_t, StackId stack) {
            otlp::Stack& own = *dictionary.add_stacks();
            for (const LocationId location : locations_of(*profile_, stack)) {
                own.add_locations(locations_.of(location));
            }
        });
        locations_.for_each([&](uint32_t, LocationId id) {
            fill_location(*dictionary.add_locations(), profile_->locations[id]);
        });
        const auto files = files_of_functions(*profile_);
        functions_.for_each([&](uint32_t, FunctionId id) {
            otlp::Function& own = *dictionary.add_functions();
            own.set_name(string(profile_->functions[id].name));
            own.set_file(string(profile_->files[files[id]].path));
        });
        mappings_.for_each([&](uint32_t, ModuleId id) {
            dictionary.add_mappings()->set_file(string(profile_->modules[id].path));
        });
        links_.for_each([&](uint32_t, const Link& link) { add_link(dictionary, link); });
        attributes_.for_each([&](uint32_t, const Attribute& attribute) {
            otlp::Attribute& own = *dictionary.add_attributes();
            own.set_key(string(std::get<0>(attribute)));
            set_value(*own.mutable_value(), attribute);
        });
        strings_.for_each([&](uint32_t, const std::string& text) { dictionary.add_strings(text); });
    }

    const Analysis* analysis_;
    const Profile* profile_;
    Numbering<std::string> strings_;
    Numbering<StackId> stacks_{1};
    Numbering<LocationId> locations_{1};
    Numbering<FunctionId> functions_{1};
    Numbering<ModuleId> mappings_{1};
    Numbering<Attribute> attributes_{1};
    Numbering<Link> links_{1};
};

} // namespace

std::string otlp_of(const Analysis& analysis, const ExportText& text, const ExportPart& part) {
    return OtlpWriter(analysis).write(text, part);
}

void write_otlp(const Analysis& analysis, const ExportText& text, Output& out) {
    out.write(otlp_of(analysis, text, {pieces_by_stack(analysis, WithSpans::Yes)}));
}

} // namespace clrscope::formats
