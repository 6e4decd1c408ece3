#include "jobs/watching/watched.h"

#include "os/own_process.h"
#include "profile/process_names.h"
#include "store/query.h"
#include "support/text.h"

#include <ranges>

namespace clrscope::jobs {
namespace {

using namespace profile;

constexpr size_t kMostAttributes = 32;
constexpr size_t kLongestValue = 256;

std::string without_escapes(std::string_view text) {
    std::string plain;
    for (size_t at = 0; at < text.size(); ++at) {
        const std::string_view digits = text.substr(at + 1, 2);
        const auto byte =
            text[at] == '%' && digits.size() == 2 ? parse_number(digits, 16) : std::nullopt;
        plain += byte ? static_cast<char>(*byte) : text[at];
        at += byte ? 2 : 0;
    }
    return plain;
}

} // namespace

// Each source overrules those before it.
Labels labels_for(const os::Process& target, const WatchRequest& request) {
    Labels labels;
    const auto set = [&](const std::string& name, const std::optional<std::string>& value) {
        if (!name.empty() && value && !value->empty()) {
            labels[name] = value->substr(0, kLongestValue);
        }
    };
    set(label::kService, program_name(target.arguments));
    set(label::kContainer, target.container_id());
    // With `hostNetwork`, a pod has the name of its node.
    if (target.variable("KUBERNETES_SERVICE_HOST") && !target.has_name_of_host()) {
        set(label::kPod, target.variable("HOSTNAME"));
    }
    const auto attributes = split(target.variable("OTEL_RESOURCE_ATTRIBUTES").value_or(""), ',');
    for (const std::string_view entry : attributes | std::views::take(kMostAttributes)) {
        if (const size_t equals = entry.find('='); equals != std::string::npos) {
            const std::string_view name = trimmed(entry.substr(0, equals));
            const auto* known = std::ranges::find(kOtelNames, name, &OtelName::attribute);
            set(store::label_name_for(known != kOtelNames.end() ? known->label : name),
                without_escapes(trimmed(entry.substr(equals + 1))));
        }
    }
    set(label::kService, target.variable("OTEL_SERVICE_NAME"));
    set(label::kHost, os::host_name());
    for (const auto& [name, value] : request.labels) {
        labels[name] = value;
    }
    for (const auto& [name, variable] : request.label_variables) {
        set(name, target.variable(variable));
    }
    set(label::kPid, std::to_string(target.pid));
    return labels;
}

} // namespace clrscope::jobs
