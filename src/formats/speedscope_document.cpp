#include "formats/speedscope_document.h"

#include "support/error.h"
#include "support/text.h"

#include <nlohmann/json.hpp>

#include "formats/input_buffer.h"
#include <istream>

namespace clrscope::formats::speedscope {
namespace {

constexpr size_t kDeepestJson = 64;

// Where a value stands in the document.
enum class Place : uint8_t {
    Outside,
    Root,
    Shared,
    Frames,
    Frame,
    Tracks,
    Track,
    Events,
    Event,
    Samples,
    Sample,
    Weights,
    Other,
};

class SpeedscopeParser final : public nlohmann::json::json_sax_t {
public:
    explicit SpeedscopeParser(const std::string& path) : path_(&path) {}

    Document document;
    bool has_tracks = false;

    bool null() override { return other(); }
    bool boolean(bool) override { return other(); }
    bool binary(binary_t&) override { return other(); }
    bool number_integer(number_integer_t value) override {
        return number(static_cast<double>(value));
    }
    bool number_unsigned(number_unsigned_t value) override {
        return number(static_cast<double>(value));
    }
    bool number_float(number_float_t value, const string_t&) override { return number(value); }
    bool start_object(size_t) override { return enter(inside_object()); }
    bool start_array(size_t) override { return enter(inside_array()); }
    bool end_object() override { return leave(); }
    bool end_array() override { return leave(); }

    bool key(string_t& text) override {
        key_ = text;
        return true;
    }

    bool string(string_t& text) override {
        if (is(Place::Root, "exporter")) {
            document.exporter = text;
        } else if (is(Place::Frame, "name") || is(Place::Frame, "file")) {
            (key_ == "name" ? document.frames.back().name : document.frames.back().file) = text;
        } else if (is(Place::Track, "name") || is(Place::Track, "unit")) {
            (key_ == "name" ? track().name : track().unit) = text;
        } else if (is(Place::Event, "type")) {
            track().events.back().opens = text == "O";
        } else if (is(Place::Event, "at")) {
            // Some versions of dotnet-trace quote it.
            char* end = nullptr;
            const double value = std::strtod(text.c_str(), &end);
            return !text.empty() && *end == 0 ? number(value) : other();
        } else {
            return other();
        }
        return true;
    }

    bool parse_error(size_t position, const std::string&,
                     const nlohmann::detail::exception& error) override {
        fail("{} is {} at byte {}. Copy or export it again.", *path_,
             contains(error.what(), "end of input") || contains(error.what(), "missing closing")
                 ? "JSON that is cut off"
                 : "not valid JSON",
             position);
    }

private:
    bool is(Place place, std::string_view key) const {
        return places_.back() == place && key_ == key;
    }
    Track& track() { return document.tracks.back(); }

    static uint32_t index_in(double value) {
        return value >= 0 && value < UINT32_MAX ? static_cast<uint32_t>(value) : UINT32_MAX;
    }

    bool number(double value) {
        if (places_.back() == Place::Sample) {
            track().frames.push_back(index_in(value));
        } else if (places_.back() == Place::Weights) {
            track().weights.push_back(value);
        } else if (is(Place::Event, "at")) {
            track().events.back().at = value;
        } else if (is(Place::Event, "frame")) {
            track().events.back().frame = index_in(value);
        } else if (is(Place::Frame, "line")) {
            document.frames.back().line = index_in(value);
        } else {
            return other();
        }
        return true;
    }

    // To pass over one of these would shift or change the numbers.
    bool other() const {
        const Place place = places_.back();
        if (place == Place::Frames || place == Place::Events || place == Place::Samples ||
            place == Place::Sample || place == Place::Weights || is(Place::Event, "at") ||
            is(Place::Event, "frame")) {
            fail("{} has a value of the wrong type among its frames, samples or events, near the "
                 "key '{}'. Export it again.",
                 *path_, printable(key_, 40));
        }
        return true;
    }

    Place inside_object() {
        switch (places_.back()) {
        case Place::Outside:
            return Place::Root;
        case Place::Frames:
            document.frames.emplace_back();
            return Place::Frame;
        case Place::Tracks:
            document.tracks.emplace_back();
            return Place::Track;
        case Place::Events:
            track().events.emplace_back();
            return Place::Event;
        default:
            return other() && is(Place::Root, "shared") ? Place::Shared : Place::Other;
        }
    }

    Place inside_array() {
        if (places_.back() == Place::Samples) {
            track().starts.push_back(track().frames.size());
            return Place::Sample;
        }
        other();
        has_tracks = has_tracks || is(Place::Root, "profiles");
        for (const auto& [outer, key, inner] : {std::tuple(Place::Root, "profiles", Place::Tracks),
                                                {Place::Shared, "frames", Place::Frames},
                                                {Place::Track, "events", Place::Events},
                                                {Place::Track, "samples", Place::Samples},
                                                {Place::Track, "weights", Place::Weights}}) {
            if (is(outer, key)) {
                return inner;
            }
        }
        return Place::Other;
    }

    bool enter(Place place) {
        if (places_.size() > kDeepestJson) {
            fail("{} is JSON that is nested more than {} deep, and so no speedscope file.", *path_,
                 kDeepestJson);
        }
        places_.push_back(place);
        return true;
    }

    bool leave() {
        places_.pop_back();
        return true;
    }

    const std::string* path_;
    std::vector<Place> places_{Place::Outside};
    std::string key_;
};

} // namespace

Document parse(Input& input) {
    InputBuffer buffer(input);
    std::istream stream(&buffer);
    SpeedscopeParser parser(input.path());
    nlohmann::json::sax_parse(stream, &parser);
    if (!parser.has_tracks) {
        fail("{} is JSON, but not in speedscope's or Chrome's trace format. "
             "Open the recording or trace that it was made from.",
             input.path());
    }
    return std::move(parser.document);
}

} // namespace clrscope::formats::speedscope
