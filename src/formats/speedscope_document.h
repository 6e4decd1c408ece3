#pragma once

#include "formats/input.h"

namespace clrscope::formats::speedscope {

struct Frame {
    std::string name;
    std::string file;
    uint32_t line = 0;
};

struct Event {
    double at = 0;
    uint32_t frame = UINT32_MAX;
    bool opens = false;
};

// It has events, or else samples.
struct Track {
    std::string name;
    std::string unit;
    std::vector<Event> events;
    std::vector<uint32_t> frames; // of all samples, each from its root
    std::vector<size_t> starts;   // of each sample among those
    std::vector<double> weights;
};

// The parts of the file that are in use, which take far less memory than its JSON would.
struct Document {
    std::string exporter;
    std::vector<Frame> frames;
    std::vector<Track> tracks;
};

Document parse(Input& input);
// The slices of a file in Chrome's trace format, with a track for each thread.
Document parse_chrome_trace(Input& input);

} // namespace clrscope::formats::speedscope
