#pragma once

// Formats that hold stacks with weights, and nothing else that clrscope uses.

#include "formats/input.h"
#include "formats/profile_builder.h"
#include "formats/read_options.h"

namespace clrscope::formats {

profile::Profile read_folded(Input& input, const ReadOptions& options);
profile::Profile read_speedscope(Input& input, const ReadOptions& options);
profile::Profile read_chrome_trace(Input& input, const ReadOptions& options);
profile::Profile read_perf_script(Input& input);
bool looks_like_perf_script(std::string_view start);
profile::Profile read_pprof_text(Input& input);
bool looks_like_pprof_text(std::string_view start);
profile::Profile read_pprof(Input& input);

bool looks_like_pprof(Bytes start);

// For messages.
constexpr std::string_view kOtherFormats =
    ".nettrace, .etl, speedscope, Chrome's trace format, pprof, "
    "the output of `perf script`, and folded stacks";

// What they share.
class StackCollector : public ProfileBuilder {
public:
    StackCollector(const std::string& path, const std::string& format);

    profile::LocationId named(std::string_view text, const std::string& file = "",
                              uint32_t line = 0);
    // `count` is zero if it is not known. Weights of one stack and thread are summed.
    void add_weight(const std::string& metric, profile::ThreadId thread, profile::StackId stack,
                    uint64_t weight, uint64_t count);
    // For a file that does not name its metric: the one that was asked for, if it has this unit.
    static std::string metric_for(const ReadOptions& options, profile::Unit unit);
    profile::Profile finish();

private:
    using Sums = absl::flat_hash_map<std::pair<profile::ThreadId, profile::StackId>,
                                     std::pair<uint64_t, uint64_t>>;

    std::map<std::string, Sums> sums_;
};

} // namespace clrscope::formats
