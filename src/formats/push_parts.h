#pragma once

// A profile in parts that a server takes one by one.

#include "formats/export_parts.h"
#include "formats/exports.h"

namespace clrscope::formats {

struct ExportPart {
    Pieces pieces;
    // Pyroscope takes two profiles with the same labels and millisecond for copies of one.
    Nanos delay = 0;
    const profile::Labels* labels = nullptr; // in place of each process's
};

// Neither is compressed.
std::string pprof_of(const profile::Analysis& analysis, const ExportText& text,
                     const ExportPart& part);
std::string otlp_of(const profile::Analysis& analysis, const ExportText& text,
                    const ExportPart& part);

struct PartLimits {
    size_t samples = 0;
    size_t bytes = 0; // as pprof. One sample alone can have more.
};

// Together they have each sample once.
std::vector<ExportPart> split_into_parts(const profile::Analysis& analysis, PartLimits limits);

} // namespace clrscope::formats
