// Servers that take what `export` writes, as protobuf over HTTP.

#include "formats/exports.h"
#include "formats/gzip.h"
#include "formats/protobuf/serialized.h"
#include "pyroscope.pb.h"
#include "store/sink.h"

namespace clrscope::store {
namespace {

using profile::Analysis;

std::string exported(decltype(formats::write_pprof)& write, const Analysis& analysis,
                     const formats::ExportText& text) {
    const Fd file(os::memory_file("clrscope"));
    formats::Output out(file.get(), "a profile in memory");
    write(analysis, text, out);
    out.flush();
    return os::read_file(os::path_through(file), SIZE_MAX).value_or("");
}

// A request for each metric.
class PushSink final : public Sink {
public:
    using Encode = std::function<std::string(const Analysis&)>;

    PushSink(Server own, std::string path, std::vector<std::string> headers, Encode body_of)
        : Sink(std::move(own)), path_(std::move(path)), headers_(std::move(headers)),
          body_of_(std::move(body_of)) {}

    void begin() override { bodies_.clear(); }

    void add(const Segment& segment, const Analysis& analysis) override {
        if (analysis.total() != 0) {
            bodies_.emplace_back(hash_of(analysis.selection.metric, segment.id),
                                 body_of_(analysis));
        }
    }

    // These servers would count twice what a second try brings again.
    void send() override {
        for (const auto& [id, body] : bodies_) {
            if (taken_.contains(id)) {
                continue;
            }
            const HttpResponse response = server.post(path_, body, headers_);
            if (response.status == 400 || response.status == 413 || response.status == 422) {
                throw Refusal(server.complaint(response));
            }
            if (!response.is_success()) {
                throw Error(server.complaint(response));
            }
            taken_.insert(id);
        }
        taken_.clear();
    }

private:
    std::string path_;
    std::vector<std::string> headers_;
    Encode body_of_;
    std::vector<std::pair<uint64_t, std::string>> bodies_;
    std::set<uint64_t> taken_;
};

std::string pyroscope_request(const Analysis& analysis) {
    const std::string& metric = analysis.selection.metric;
    profile::Labels labels = analysis.profile.processes.begin()->labels;
    labels["__name__"] = metric == profile::kCpuMetric ? "process_cpu" : metric;
    labels["service_name"] = labels[profile::label::kService];
    labels.erase(profile::label::kService);
    pyroscope::Request request;
    pyroscope::Series& series = *request.add_series();
    for (const auto& [name, value] : labels) {
        pyroscope::Label& label = *series.add_labels();
        label.set_name(name);
        label.set_value(printable(value));
    }
    series.add_samples()->set_pprof(exported(formats::write_pprof, analysis, {}));
    return formats::serialized(request);
}

} // namespace

std::unique_ptr<Sink> pyroscope_sink(const std::string& url) {
    std::vector<std::string> headers{"Content-Type: application/proto",
                                     "Connect-Protocol-Version: 1"};
    return std::make_unique<PushSink>(Server("PYROSCOPE", url), "/push.v1.PusherService/Push",
                                      std::move(headers), pyroscope_request);
}

std::unique_ptr<Sink> otlp_sink(const std::string& url, const std::string& version) {
    constexpr const char* kPath = "/v1development/profiles";
    std::vector<std::string> headers{"Content-Type: application/x-protobuf",
                                     "Content-Encoding: gzip"};
    const auto encode = [version](const Analysis& analysis) {
        return formats::gzip(exported(formats::write_otlp, analysis, {"", version, {}}));
    };
    return std::make_unique<PushSink>(Server("OTLP", url), contains(url, kPath) ? "" : kPath,
                                      std::move(headers), encode);
}

} // namespace clrscope::store
