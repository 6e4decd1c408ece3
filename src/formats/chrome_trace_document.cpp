#include "formats/input_buffer.h"
#include "formats/speedscope_document.h"
#include "support/error.h"
#include "support/text.h"

#include <nlohmann/json.hpp>

#include <istream>

namespace clrscope::formats::speedscope {
namespace {

using Json = nlohmann::json;

class ChromeTrace {
public:
    explicit ChromeTrace(const std::string& path) : path_(&path) {}

    void add(const Json& event) {
        const std::string phase = text_in(event, "ph");
        const bool is_name =
            phase == "M" && text_in(event, "name") == "thread_name" && event.contains("args");
        if (!is_name && phase != "X" && phase != "B" && phase != "E") {
            return;
        }
        Thread& thread = threads_[{text_in(event, "pid"), text_in(event, "tid")}];
        if (is_name) {
            thread.name = text_in(event["args"], "name");
            return;
        }
        const double start = time_in(event, "ts");
        // A slice that had not ended with the trace has no duration.
        const double end =
            phase == "X" && event.contains("dur") ? start + time_in(event, "dur") : kOpen;
        const auto [frame, is_new] = frames_.try_emplace(text_in(event, "name"), frames_.size());
        if (is_new) {
            document_.frames.push_back({frame->first, ""});
            stack_frames_.push_back(text_in(event, "cat") == "sampleEvent" ? text_in(event, "sf")
                                                                           : "");
        }
        thread.slices.push_back({start, end, frame->second, phase[0]});
        thread.last = std::max({thread.last, start, end == kOpen ? start : end});
    }

    // dotnet-trace has the assembly of a method only in its table of stack frames.
    void add_assemblies(const Json& table) {
        for (size_t index = 0; index < stack_frames_.size(); ++index) {
            const auto found = table.find(stack_frames_[index]);
            const std::string assembly = found != table.end() ? text_in(*found, "category") : "";
            if (std::string& name = document_.frames[index].name;
                !assembly.empty() && name.ends_with(')')) {
                name.insert(0, assembly + "!");
            }
        }
    }

    Document finish() {
        for (auto& [ids, thread] : threads_) {
            pair_up(thread);
            Track& track = document_.tracks.emplace_back();
            track.name = thread.name.empty() ? "Thread " + ids.second : thread.name;
            track.unit = "microseconds";
            nest(thread.slices, track);
        }
        return std::move(document_);
    }

private:
    static constexpr double kOpen = std::numeric_limits<double>::max();

    struct Slice {
        double start = 0;
        double end = 0;
        uint32_t frame = 0;
        char phase = 'X';
    };
    struct Thread {
        std::string name;
        std::vector<Slice> slices;
        double last = std::numeric_limits<double>::lowest();
    };

    static std::string text_in(const Json& event, const char* key) {
        const auto found = event.find(key);
        return found == event.end() || found->is_structured() ? ""
               : found->is_string()                           ? found->get<std::string>()
                                                              : found->dump();
    }

    double time_in(const Json& event, const char* key) const {
        const auto time = parse_number<double>(text_in(event, key));
        if (!time || !std::isfinite(*time)) {
            fail("{} has a trace event '{}' whose '{}' is missing or no number. Export it again.",
                 *path_, printable(text_in(event, "name"), 40), key);
        }
        return *time;
    }

    // An end without a beginning is of a slice from before the trace.
    static void pair_up(Thread& thread) {
        std::ranges::stable_sort(thread.slices, {}, &Slice::start);
        std::vector<Slice*> open;
        for (Slice& slice : thread.slices) {
            slice.end = std::clamp(slice.end, slice.start, thread.last);
            if (slice.phase == 'B') {
                open.push_back(&slice);
            } else if (slice.phase == 'E' && !open.empty()) {
                open.back()->end = slice.start;
                open.pop_back();
            }
        }
        std::erase_if(thread.slices, [](const Slice& slice) {
            return slice.phase == 'E' || slice.start == slice.end;
        });
    }

    // A slice that outlasts the one around it is cut there.
    static void nest(std::vector<Slice>& slices, Track& track) {
        std::ranges::stable_sort(
            slices, {}, [](const Slice& slice) { return std::pair(slice.start, -slice.end); });
        std::vector<Slice> open;
        const auto close_until = [&](double time) {
            for (; !open.empty() && open.back().end <= time; open.pop_back()) {
                track.events.push_back({open.back().end, open.back().frame, false});
            }
        };
        for (Slice slice : slices) {
            close_until(slice.start);
            slice.end = open.empty() ? slice.end : std::min(slice.end, open.back().end);
            track.events.push_back({slice.start, slice.frame, true});
            open.push_back(slice);
        }
        close_until(kOpen);
    }

    const std::string* path_;
    Document document_;
    std::map<std::string, uint32_t> frames_;
    std::vector<std::string> stack_frames_; // the key of each frame in that table
    std::map<std::pair<std::string, std::string>, Thread> threads_;
};

} // namespace

Document parse_chrome_trace(Input& input) {
    constexpr int kDeepest = 64;
    ChromeTrace trace(input.path());
    // The events are the file itself, or are under one of its keys. None is kept as JSON.
    int depth_of_events = 1;
    bool is_in_events = true;
    const auto take = [&](int depth, Json::parse_event_t what, Json& value) {
        if (depth > kDeepest) {
            fail("{} is JSON that is nested more than {} deep, and so no trace.", input.path(),
                 kDeepest);
        }
        if (depth == 1 && what == Json::parse_event_t::key) {
            depth_of_events = 2;
            is_in_events = value == "traceEvents";
            return is_in_events || value == "stackFrames";
        }
        const bool is_event =
            is_in_events && depth == depth_of_events && what == Json::parse_event_t::object_end;
        if (is_event) {
            trace.add(value);
        }
        return !is_event;
    };
    InputBuffer buffer(input);
    std::istream stream(&buffer);
    try {
        if (const Json rest = Json::parse(stream, take); rest.contains("stackFrames")) {
            trace.add_assemblies(rest["stackFrames"]);
        }
    } catch (const Json::exception& error) {
        // The format lets a bare list of events go without its closing bracket.
        const bool is_cut = contains(error.what(), "end of input");
        if (!is_cut || depth_of_events != 1) {
            fail("{} is {}. Copy or export it again.", input.path(),
                 is_cut ? "JSON that is cut off" : "not valid JSON");
        }
    }
    return trace.finish();
}

} // namespace clrscope::formats::speedscope
