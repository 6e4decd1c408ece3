// Makes a long recording out of a short real one, for the benchmarks of reading and reporting.

#include "formats/recording_reader.h"
#include "formats/recording_writer.h"
#include "os/files.h"
#include "support/error.h"

#include <charconv>
#include <cstdio>
#include <random>

namespace {

using namespace clrscope;
using namespace clrscope::profile;

// The recorder forgets its known stacks now and then and writes them again, so the stack table
// of a long recording grows with it.
constexpr uint64_t kSamplesPerStackTable = 200'000;

// As under a recursive parser, each sample can have frames below its stack that no other has.
struct Depth {
    uint64_t frames = 0;
    uint64_t seed = 0;
};

std::optional<uint64_t> parse_count(std::string_view text) {
    uint64_t count = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
    if (error != std::errc() || end != text.end() || count == 0) {
        return std::nullopt;
    }
    return count;
}

std::vector<Sample> cpu_samples(const Profile& source) {
    std::vector<Sample> samples;
    if (const auto found = source.samples.find(kCpuMetric); found != source.samples.end()) {
        for (const auto& block : found->second) {
            samples.insert(samples.end(), block.begin(), block.end());
        }
    }
    return samples;
}

template <class Rows> void add_rows(formats::RecordingWriter& out, const Rows& rows, long first) {
    std::for_each(rows.begin() + first, rows.end(), [&](const auto& row) { out.add(row); });
}

// Returns the id of each stack's copy.
Table<StackId, StackId> add_stacks(formats::RecordingWriter& out, const Profile& source) {
    Table<StackId, StackId> copies(source.stacks.size());
    source.stacks.for_each([&](StackId id, const Stack& stack) {
        if (id != StackId::Empty) {
            copies[id] = out.add(Stack{copies[stack.parent], stack.location});
        }
    });
    return copies;
}

void write_repeated(formats::RecordingWriter& out, const Profile& source,
                    const std::vector<Sample>& samples, uint64_t count, const Depth& depth) {
    add_rows(out, source.processes, 0);
    add_rows(out, source.threads, 0);
    add_rows(out, source.modules, 1);
    add_rows(out, source.files, 1);
    add_rows(out, source.functions, 0);
    add_rows(out, source.locations, 0);
    add_rows(out, source.inlinings, 0);

    const Nanos lap = std::ranges::max(samples, {}, &Sample::time).time + kMillisecond;
    Table<ProcessId, ProcessTotals> totals(source.processes.size());
    Table<StackId, StackId> stacks;
    std::mt19937_64 random(depth.seed);
    for (uint64_t index = 0; index < count; ++index) {
        if (index % kSamplesPerStackTable == 0) {
            stacks = add_stacks(out, source);
        }
        Sample sample = samples[index % samples.size()];
        sample.time += index / samples.size() * lap;
        sample.stack = stacks[sample.stack];
        for (uint64_t frame = 0; frame < depth.frames; ++frame) {
            sample.stack = out.add(
                Stack{sample.stack, static_cast<LocationId>(random() % source.locations.size())});
        }
        out.add(kCpuMetric, sample);

        ProcessTotals& sums = totals[source.threads[sample.thread].process];
        sums.end = std::max(sums.end, sample.time);
        sums.kernel_cpu += sample.weight;
    }
    totals.for_each([&](ProcessId id, const ProcessTotals& sums) { out.update(id, sums); });
    out.finish(source.recorder_cpu);
}

void make_recording(const std::string& from, const std::string& to, uint64_t count,
                    const Depth& depth) {
    Profile source = formats::read_recording(from);
    const std::vector<Sample> samples = cpu_samples(source);
    if (samples.empty()) {
        fail("{} has no cpu samples to repeat.", from);
    }
    source.settings.metrics = {std::string(kCpuMetric)};
    os::ReplacementFile file(to);
    formats::RecordingWriter out(file.file().get(), to, source.settings);
    write_repeated(out, source, samples, count, depth);
    file.commit();
}

} // namespace

int main(int argc, char** argv) {
    const auto count = argc == 4 || argc == 6 ? parse_count(argv[3]) : std::nullopt;
    const auto frames = argc == 6 ? parse_count(argv[4]) : uint64_t{0};
    const auto seed = argc == 6 ? parse_count(argv[5]) : uint64_t{0};
    if (!count || !frames || !seed) {
        std::fputs("usage: make_recording IN OUT COUNT [FRAMES SEED]\n"
                   "Repeats the cpu samples of IN until OUT has COUNT of them, one or more.\n"
                   "Each gets FRAMES random frames below its stack.\n",
                   stderr);
        return 2;
    }
    try {
        make_recording(argv[1], argv[2], *count, {*frames, *seed});
    } catch (const std::exception& error) {
        std::fprintf(stderr, "make_recording: %s\n", error.what());
        return 1;
    }
    return 0;
}
