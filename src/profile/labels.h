#pragma once

#include <array>
#include <map>
#include <string>

namespace clrscope::profile {

// What `watch` knows a process by, or what a program has labelled its work with.
using Labels = std::map<std::string, std::string>;

namespace label {
constexpr const char* kService = "service";
constexpr const char* kVersion = "version";
constexpr const char* kHost = "host";
constexpr const char* kPid = "pid";
constexpr const char* kRuntime = "runtime";
constexpr const char* kContainer = "container";
constexpr const char* kPod = "pod";
} // namespace label

// What OpenTelemetry calls them.
struct OtelName {
    std::string_view label;
    std::string_view attribute;
};
constexpr std::array<OtelName, 5> kOtelNames{{{label::kService, "service.name"},
                                              {label::kVersion, "service.version"},
                                              {label::kHost, "host.name"},
                                              {label::kContainer, "container.id"},
                                              {label::kPod, "k8s.pod.name"}}};

} // namespace clrscope::profile
