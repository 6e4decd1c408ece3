// Servers that take what `export` writes, as protobuf over HTTP. Pyroscope is also the usual
// receiver of OTLP profiles, so both keep to its default limits.

#include "formats/gzip.h"
#include "formats/protobuf/serialized.h"
#include "formats/push_parts.h"
#include "otlp.pb.h"
#include "pyroscope.pb.h"
#include "store/sink.h"
#include "support/text.h"

#include <fmt/format.h>

#include <thread>

namespace clrscope::store {
namespace {

using namespace profile;
using formats::ExportPart;

// It takes 4 MB a second, and at most 2 MB at once.
constexpr formats::PartLimits kPartLimits{.samples = 16'000, .bytes = 1'500'000};
constexpr auto kBetweenParts = std::chrono::milliseconds(400);
// Its 30 include the labels of a sample, and those that it adds.
constexpr size_t kMostLabels = 22;
constexpr size_t kLongestValue = 2048;

struct Protocol {
    std::string path;
    std::vector<std::string> headers;
    std::function<std::string(const Analysis&, const ExportPart&)> encode;
    // What a success says of the request.
    otlp::PartialSuccess (*remarks_in)(const std::string& body) = nullptr;
};

// A request for each part of each metric.
class PushSink final : public Sink {
public:
    PushSink(Server own, Protocol protocol)
        : Sink(std::move(own)), protocol_(std::move(protocol)) {}

    void begin() override { pushes_.clear(); }

    void add(const Segment& segment, const Analysis& analysis) override {
        if (analysis.total() == 0) {
            return;
        }
        const Labels labels = fitted(analysis.profile.processes.begin()->labels);
        for (ExportPart& part : formats::split_into_parts(analysis, kPartLimits)) {
            part.labels = &labels;
            pushes_.push_back({hash_of(analysis.selection.metric, segment.id + part.delay),
                               protocol_.encode(analysis, part), part.delay != 0});
        }
    }

    // These servers would count twice what a second try brings again.
    void send() override {
        for (const Push& push : pushes_) {
            if (!outcomes_.contains(push.id)) {
                std::this_thread::sleep_for(push.follows_part ? kBetweenParts
                                                              : decltype(kBetweenParts)());
                outcomes_[push.id] = post(push.body);
            }
        }
        std::vector<std::string> refusals;
        for (const Push& push : pushes_) {
            if (auto outcome = outcomes_.extract(push.id); !outcome.mapped().empty()) {
                refusals.push_back(std::move(outcome.mapped()));
            }
        }
        if (!refusals.empty()) {
            throw Refusal(fmt::format("{} of its {}, with {}", format_count(refusals.size()),
                                      counted(pushes_.size(), "profile"), refusals[0]));
        }
    }

private:
    struct Push {
        uint64_t id;
        std::string body;
        bool follows_part;
    };

    // Why it is refused, or else nothing.
    std::string post(const std::string& body) {
        constexpr size_t kLongestRemark = 300;
        const HttpResponse response = server.post(protocol_.path, body, protocol_.headers);
        if (response.status == 400 || response.status == 413 || response.status == 422) {
            return server.complaint(response);
        }
        if (!response.is_success()) {
            throw Postponement(server.complaint(response), response.retry_after);
        }
        const auto remarks = protocol_.remarks_in != nullptr ? protocol_.remarks_in(response.body)
                                                             : otlp::PartialSuccess();
        const std::string text = printable(remarks.message(), kLongestRemark);
        if (remarks.rejected() != 0) {
            return fmt::format("the remark '{}'", text);
        }
        if (!text.empty() && std::exchange(last_warning_, text) != text) {
            note("{} warns: {}", server.url, text);
        }
        return "";
    }

    // Those that clrscope sets itself come first.
    Labels fitted(const Labels& all) {
        Labels kept;
        std::vector<std::string> misfits;
        for (const bool are_own : {true, false}) {
            for (const auto& [name, value] : all) {
                const bool is_own = name == label::kPid || name == label::kRuntime ||
                                    std::ranges::count(kOtelNames, name, &OtelName::label) != 0;
                if (is_own != are_own) {
                    continue;
                }
                const bool has_room = kept.size() < kMostLabels;
                const bool is_long = printable(value).size() > kLongestValue;
                if (has_room) {
                    // A character takes up to four bytes.
                    kept[name] = is_long ? printable(value, kLongestValue / 4) : value;
                }
                misfits.insert(misfits.end(), !has_room || is_long ? 1 : 0, name);
            }
        }
        if (!misfits.empty() && !std::exchange(has_told_of_labels_, true)) {
            note("{} gets at most {} labels of {} bytes, so these are cut or left out: {}",
                 server.url, kMostLabels, format_count(kLongestValue), fmt::join(misfits, ", "));
        }
        return kept;
    }

    Protocol protocol_;
    std::vector<Push> pushes_;
    std::map<uint64_t, std::string> outcomes_; // of the pushes of segments that are not finished
    std::string last_warning_;
    bool has_told_of_labels_ = false;
};

std::string pyroscope_request(const Analysis& analysis, const ExportPart& part) {
    const std::string& metric = analysis.selection.metric;
    Labels labels = *part.labels;
    labels["__name__"] = metric == kCpuMetric ? "process_cpu" : metric;
    labels["service_name"] = labels[label::kService];
    labels.erase(label::kService);
    pyroscope::Request request;
    pyroscope::Series& series = *request.add_series();
    for (const auto& [name, value] : labels) {
        pyroscope::Label& label = *series.add_labels();
        label.set_name(name);
        label.set_value(printable(value));
    }
    series.add_samples()->set_pprof(formats::gzip(formats::pprof_of(analysis, {}, part)));
    return formats::serialized(request);
}

otlp::PartialSuccess otlp_remarks(const std::string& body) {
    otlp::Response response;
    return response.ParseFromString(body) ? response.partial_success() : otlp::PartialSuccess();
}

} // namespace

std::unique_ptr<Sink> pyroscope_sink(const std::string& url) {
    return std::make_unique<PushSink>(
        Server("PYROSCOPE", url),
        Protocol{"/push.v1.PusherService/Push",
                 {"Content-Type: application/proto", "Connect-Protocol-Version: 1"},
                 pyroscope_request});
}

std::unique_ptr<Sink> otlp_sink(const std::string& url, const std::string& version) {
    constexpr const char* kPath = "/v1development/profiles";
    const auto encode = [version](const Analysis& analysis, const ExportPart& part) {
        return formats::gzip(formats::otlp_of(analysis, {"", version, {}}, part));
    };
    return std::make_unique<PushSink>(
        Server("OTLP", url),
        Protocol{contains(url, kPath) ? "" : kPath,
                 {"Content-Type: application/x-protobuf", "Content-Encoding: gzip"},
                 encode,
                 otlp_remarks});
}

} // namespace clrscope::store
