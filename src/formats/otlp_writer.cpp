// An ExportProfilesServiceRequest of OpenTelemetry's protocol, in protobuf. The first entry of each
// table in its dictionary must be empty.

#include "formats/export_parts.h"
#include "formats/exports.h"
#include "profile/process_names.h"

#include <protozero/pbf_writer.hpp>

namespace clrscope::formats {
namespace {

using namespace profile;
using protozero::pbf_writer;

namespace field {
struct Request {
    enum : uint32_t { Resources = 1, Dictionary };
};
struct Dictionary {
    enum : uint32_t { Mapping = 1, Location, Function, Link, String, Attribute, Stack };
};
// A scope has its parts at the same numbers.
struct Resource {
    enum : uint32_t { Own = 1, Content };
};
struct Profile {
    enum : uint32_t { Type = 1, Sample, Time, Duration };
};
struct Sample {
    enum : uint32_t { Stack = 1, Attributes, Link, Values };
};
struct Location {
    enum : uint32_t { Mapping = 1, Address, Line };
};
struct Function {
    enum : uint32_t { Name = 1, SystemName, File };
};
struct Value {
    enum : uint32_t { String = 1, Bool, Number };
};
constexpr uint32_t kMappingFile = 4;
// Of the messages with one or two fields: key and value, type and unit, function and line.
constexpr uint32_t kFirst = 1;
constexpr uint32_t kSecond = 2;
} // namespace field

// A number, if its text is empty.
using Attribute = std::tuple<std::string, std::string, uint32_t>;

// A trace's two halves, and a span.
using Link = std::array<uint64_t, 3>;

std::string big_endian(uint64_t value) {
    const auto bytes = std::bit_cast<std::array<char, sizeof value>>(value);
    return {bytes.rbegin(), bytes.rend()};
}

void add_value(pbf_writer& owner, const Attribute& attribute) {
    pbf_writer value(owner, field::kSecond);
    if (const auto& [key, text, number] = attribute; text.empty()) {
        value.add_uint32(field::Value::Number, number);
    } else {
        value.add_string(field::Value::String, printable(text));
    }
}

class OtlpWriter {
public:
    explicit OtlpWriter(const Analysis& analysis)
        : analysis_(&analysis), profile_(&analysis.profile) {
        strings_.of("");
    }

    std::string write(const ExportText& text) {
        std::string bytes;
        pbf_writer request(bytes);
        const Pieces pieces = pieces_by_stack(*analysis_, WithSpans::Yes);
        for (const ProcessId process : analysis_->selection.processes) {
            pbf_writer resource(request, field::Request::Resources);
            add_resource(resource, profile_->processes[process]);
            pbf_writer scope(resource, field::Resource::Content);
            {
                pbf_writer own(scope, field::Resource::Own);
                own.add_string(field::kFirst, "clrscope");
                own.add_string(field::kSecond, text.version);
            }
            add_profile(scope, process, pieces);
        }
        add_dictionary(request);
        return bytes;
    }

private:
    uint32_t string(std::string_view text) { return strings_.of(printable(text)); }

    static void add_resource(pbf_writer& owner, const Process& process) {
        pbf_writer resource(owner, field::Resource::Own);
        std::vector<Attribute> attributes{{"process.pid", "", process.pid},
                                          {"process.runtime.version", process.runtime, 0}};
        Labels labels = process.labels;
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
                pbf_writer pair(resource, field::kFirst);
                pair.add_string(field::kFirst, key);
                add_value(pair, attribute);
            }
        }
    }

    void add_profile(pbf_writer& scope, ProcessId process, const Pieces& pieces) {
        pbf_writer profile(scope, field::Resource::Content);
        {
            pbf_writer type(profile, field::Profile::Type);
            type.add_uint32(field::kFirst, string(analysis_->selection.metric));
            type.add_uint32(field::kSecond, string(kUnitNames[index_of(analysis_->metric().unit)]));
        }
        for (const auto& [id, own] : pieces) {
            if (profile_->threads[id].process == process) {
                add_samples(profile, profile_->threads[id], own);
            }
        }
        const auto [start, end] = analysis_->period();
        profile.add_fixed64(field::Profile::Time, profile_->settings.unix_start + start);
        profile.add_uint64(field::Profile::Duration, end - start);
    }

    void add_samples(pbf_writer& profile, const Thread& thread, const std::vector<Piece>& pieces) {
        std::vector<uint32_t> attributes;
        if (!thread.name.empty()) {
            attributes.push_back(attributes_.of({"thread.name", thread.name, 0}));
        }
        if (thread.tid != 0) {
            attributes.push_back(attributes_.of({"thread.id", "", thread.tid}));
        }
        for (const Piece& piece : pieces) {
            pbf_writer sample(profile, field::Profile::Sample);
            sample.add_uint32(field::Sample::Stack, stacks_.of(piece.stack));
            std::vector<uint32_t> own = attributes;
            const Request& request = profile_->requests[piece.request];
            if (piece.request != RequestId::None) {
                own.push_back(attributes_.of({"endpoint", profile_->texts[request.endpoint], 0}));
            }
            sample.add_packed_uint32(field::Sample::Attributes, own.begin(), own.end());
            if (piece.span != 0) {
                sample.add_uint32(field::Sample::Link,
                                  links_.of({request.trace_high, request.trace_low, piece.span}));
            }
            sample.add_packed_uint64(field::Sample::Values, &piece.weight, &piece.weight + 1);
        }
    }

    void add_location(pbf_writer& dictionary, const Location& location) {
        pbf_writer own(dictionary, field::Dictionary::Location);
        const ModuleId module = profile_->functions[location.frames[0].function].module;
        own.add_uint32(field::Location::Mapping,
                       module != ModuleId::None ? mappings_.of(module) : 0);
        for (size_t index = location.frames.size(); index-- > 0;) {
            pbf_writer line(own, field::Location::Line);
            line.add_uint32(field::kFirst, functions_.of(location.frames[index].function));
            line.add_uint32(field::kSecond, location.frames[index].line);
        }
    }

    void add_dictionary(pbf_writer& request) {
        using Table = field::Dictionary;
        pbf_writer dictionary(request, field::Request::Dictionary);
        for (const uint32_t table : {Table::Mapping, Table::Location, Table::Function, Table::Link,
                                     Table::Attribute, Table::Stack}) {
            dictionary.add_message(table, std::string());
        }
        stacks_.for_each([&](uint32_t, StackId stack) {
            std::vector<uint32_t> ids;
            for (const LocationId location : locations_of(*profile_, stack)) {
                ids.push_back(locations_.of(location));
            }
            pbf_writer(dictionary, Table::Stack)
                .add_packed_uint32(field::kFirst, ids.begin(), ids.end());
        });
        locations_.for_each(
            [&](uint32_t, LocationId id) { add_location(dictionary, profile_->locations[id]); });
        const auto files = files_of_functions(*profile_);
        functions_.for_each([&](uint32_t, FunctionId id) {
            pbf_writer own(dictionary, Table::Function);
            own.add_uint32(field::Function::Name, string(profile_->functions[id].name));
            own.add_uint32(field::Function::File, string(profile_->files[files[id]].path));
        });
        mappings_.for_each([&](uint32_t, ModuleId id) {
            pbf_writer(dictionary, Table::Mapping)
                .add_uint32(field::kMappingFile, string(profile_->modules[id].path));
        });
        links_.for_each([&](uint32_t, const Link& link) {
            pbf_writer own(dictionary, Table::Link);
            own.add_bytes(field::kFirst, big_endian(link[0]) + big_endian(link[1]));
            own.add_bytes(field::kSecond, big_endian(link[2]));
        });
        attributes_.for_each([&](uint32_t, const Attribute& attribute) {
            pbf_writer own(dictionary, Table::Attribute);
            own.add_uint32(field::kFirst, string(std::get<0>(attribute)));
            add_value(own, attribute);
        });
        strings_.for_each(
            [&](uint32_t, const std::string& text) { dictionary.add_string(Table::String, text); });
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

void write_otlp(const Analysis& analysis, const ExportText& text, Output& out) {
    out.write(OtlpWriter(analysis).write(text));
}

} // namespace clrscope::formats
