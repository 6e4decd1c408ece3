// The text that `perf script` prints: a line for each sample, and under it one for each frame.

#include "base/short_text.h"
#include "formats/frame_names.h"
#include "formats/stack_readers.h"
#include "formats/text_lines.h"
#include "support/error.h"
#include "support/text.h"

namespace clrscope::formats {
namespace {

using namespace profile;

// "dotnet 12/15 [001] 4589.964907: 250000 cpu-clock:pppH:", and without stacks the one frame.
struct PerfSample {
    std::string thread;
    uint32_t pid = 0; // zero if it is not printed
    uint32_t tid = 0;
    std::optional<uint64_t> period = {};
    std::string event = {};
    std::string_view rest = {};
};

std::string_view take_word(std::string_view& text) {
    const std::string_view word = text.substr(0, text.find_first_of(" \t"));
    text = trimmed(text.substr(word.size()), " \t");
    return word;
}

std::string_view take_last_word(std::string_view& text) {
    const std::string_view word = text.substr(text.find_last_of(" \t") + 1);
    text = trimmed(text.substr(0, text.size() - word.size()), " \t");
    return word;
}

// A thread's name can have blanks, so the time is looked for first.
std::optional<PerfSample> parse_sample(std::string_view line) {
    std::string_view rest = line;
    std::string_view time;
    do {
        time = take_word(rest);
    } while (!time.empty() && !(time.ends_with(':') && contains(time, ".") &&
                                parse_number<double>(time.substr(0, time.size() - 1))));
    std::string_view head =
        trimmed(line.substr(0, static_cast<size_t>(time.data() - line.data())), " \t");
    std::string_view ids = take_last_word(head);
    ids = ids.starts_with('[') ? take_last_word(head) : ids;
    const size_t slash = ids.find('/');
    const auto tid = parse_number<int32_t>(ids.substr(slash + 1));
    if (time.empty() || !tid) {
        return std::nullopt;
    }
    const auto pid =
        parse_number<uint32_t>(slash != std::string_view::npos ? ids.substr(0, slash) : "");
    PerfSample sample{std::string(head), pid.value_or(0), static_cast<uint32_t>(std::max(*tid, 0))};
    std::string_view event = take_word(rest);
    sample.period = parse_number(event);
    event = sample.period ? take_word(rest) : event;
    event.remove_suffix(event.ends_with(':') ? 1 : 0);
    // Modifiers such as ":pppH" or ":u" follow the name, and a tracepoint has a colon inside it.
    const size_t colon = event.rfind(':');
    const bool has_modifiers =
        colon != std::string_view::npos &&
        event.find_first_not_of("ukhIGHpPSDWeb", colon + 1) == std::string_view::npos;
    sample.event = printable(has_modifiers ? event.substr(0, colon) : event, 60);
    sample.rest = rest;
    return sample;
}

class PerfScriptReader {
public:
    explicit PerfScriptReader(Input& input) : lines_(input), stacks_(input.path(), "perf script") {}

    Profile read() {
        while (const auto line = lines_.next()) {
            if (line->empty() || line->starts_with('#') || add_frame(*line)) {
                continue;
            }
            if (auto sample = parse_sample(*line)) {
                end_sample();
                add_frame(sample->rest);
                sample_ = std::move(sample);
            } else if (!sample_) {
                lines_.reject("is no sample",
                              "Print the file with `perf script` and its usual fields.");
            }
        }
        end_sample();
        return stacks_.finish();
    }

private:
    // "7f8f9c3b6ae0 read+0xd (/usr/lib/libc.so.6)"
    bool add_frame(std::string_view line) {
        const auto address = parse_number(take_word(line), 16);
        const size_t open =
            line.ends_with(" (deleted))") ? line.rfind('(', line.rfind('(') - 1) : line.rfind('(');
        if (!address || open == std::string_view::npos || !line.ends_with(')') ||
            parse_sample(line.substr(0, open))) {
            return false;
        }
        const std::string module(line.substr(open + 1, line.size() - open - 2));
        std::string_view symbol = trimmed(line.substr(0, open));
        symbol = symbol.substr(0, symbol.rfind("+0x"));
        const auto [place, is_new] = functions_.try_emplace(fmt::format("{}\n{}", symbol, module));
        if (is_new) {
            const bool has_file = module != "[unknown]" && module != "inlined";
            const std::string name = !symbol.empty() && symbol != "[unknown]"
                                         ? std::string(symbol)
                                         : fmt::format("{}!?", has_file ? base_name(module) : "?");
            Function function = function_from_text(stacks_, name, has_file ? module : "");
            function.kind =
                function.kind == FunctionKind::Marker ? FunctionKind::Native : function.kind;
            place->second = stacks_.function(function);
        }
        if (frames_.size() == kDeepestStack) {
            lines_.reject("is past the 100,000 frames that a stack may have", "Record it again.");
        }
        frames_.emplace_back(place->second, module == "inlined");
        return true;
    }

    void end_sample() {
        const auto frames = std::exchange(frames_, {});
        if (!sample_ || sample_->event.starts_with("PERF_RECORD_")) {
            return;
        }
        StackId stack = StackId::Empty;
        for (auto frame = frames.rbegin(); frame != frames.rend();) {
            Location location{{{frame->first}}};
            for (++frame; frame != frames.rend() && frame->second; ++frame) {
                location.frames.push_back({frame->first});
            }
            stack = stacks_.under(stack, stacks_.location(location));
        }
        const bool is_time =
            sample_->period && (sample_->event == "cpu-clock" || sample_->event == "task-clock");
        // A name of clrscope's must mean its unit.
        const bool is_taken = sample_->event.empty() || find_metric(sample_->event) != nullptr;
        const std::string metric = is_time    ? std::string(kCpuMetric)
                                   : is_taken ? "samples"
                                              : sample_->event;
        stacks_.declare(metric, is_time ? Unit::Nanoseconds : Unit::Count, "");
        const ThreadId thread =
            stacks_.thread(stacks_.process(sample_->pid), sample_->tid, sample_->thread);
        stacks_.add_weight(metric, thread, stack, sample_->period.value_or(1), 1);
    }

    TextLines lines_;
    StackCollector stacks_;
    std::optional<PerfSample> sample_;
    std::vector<std::pair<FunctionId, bool>> frames_; // leaf first, with whether it is inlined
    absl::flat_hash_map<std::string, FunctionId> functions_;
};

} // namespace

bool looks_like_perf_script(std::string_view start) {
    // With --header, its comments can be longer than this start.
    const std::string_view first = trimmed(start, " \t\r\n");
    return first.starts_with("# ========") ||
           (!first.starts_with('#') && parse_sample(first.substr(0, first.find_first_of("\r\n"))));
}

Profile read_perf_script(Input& input) {
    Profile profile = PerfScriptReader(input).read();
    profile.complete = !input.is_cut();
    return profile;
}

} // namespace clrscope::formats
