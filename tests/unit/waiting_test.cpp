#include "fixtures.h"
#include "formats/recording_reader.h"
#include "formats/recording_records.h"
#include "formats/recording_writer.h"
#include "profile/contention.h"
#include "reports/json_report.h"
#include "reports/text_report.h"

#include <bitset>
#include <nlohmann/json.hpp>

namespace clrscope::test {
namespace {

using namespace profile;

Span pick_span() {
    return {pick(0, 63), pick(0, 63)};
}

std::bitset<64> bits_of(const std::vector<Span>& spans) {
    std::bitset<64> bits;
    for (const Span& span : spans) {
        for (Nanos time = span.start; time < span.end; ++time) {
            bits[time] = true;
        }
    }
    return bits;
}

TEST(Spans, GapsAndOverlapsAgreeWithASetOfMoments) {
    for_all([] {
        std::vector<Span> added(pick(0, 6));
        std::ranges::generate(added, pick_span);
        const Span whole = pick_span();
        const Spans spans(added);
        EXPECT_EQ(bits_of(spans.gaps_in(whole)), bits_of({whole}) & ~bits_of(added));
        EXPECT_EQ(spans.overlap(whole), (bits_of({whole}) & bits_of(added)).count());
    });
}

// Two threads wait for each other's lock for a second. One also has a running sample in another
// method, which ends at this time.
size_t deadlocks_with_running_sample_at(Nanos time) {
    Profile made;
    made.settings.metrics = {"locks", "wall"};
    Process process;
    process.totals.end = 2 * kSecond;
    const ProcessId id = made.processes.add(process);
    const auto stack_in = [&](const std::string& method) {
        const FunctionId function = made.functions.add({method, FunctionKind::Managed});
        return made.stacks.add({StackId::Empty, made.locations.add({{{function}}})});
    };
    const StackId waiting = stack_in("App.Wait");
    std::vector<Sample> samples;
    for (const uint32_t tid : {1U, 2U}) {
        const ThreadId thread = made.threads.add({id, tid, ""});
        made.waits.push_back({kSecond, thread, waiting, kSecond, WaitEnd::Unseen, tid, 3 - tid});
        samples.push_back({2 * kSecond, kSecond, waiting, thread, 1, true});
    }
    samples.push_back({time, 50 * kMillisecond, stack_in("App.Start"), samples[0].thread});
    made.samples["wall"] = {samples};
    return deadlocks(Analysis(made, {})).size();
}

TEST(Deadlocks, RunningTimeThatIsWrittenAtTheEndDoesNotEndAWait) {
    EXPECT_EQ(deadlocks_with_running_sample_at(2 * kSecond), 1);
    EXPECT_EQ(deadlocks_with_running_sample_at(1700 * kMillisecond), 0);
}

// With rows of every kind, which need not make sense together.
Profile pick_waiting_profile() {
    Profile made = pick_profile();
    made.settings.metrics = {"locks", "wall", "cpu", "exceptions", "stalls", "calls", "calltime"};
    made.settings.watched = {"*"};
    made.settings.stall_threshold = pick(1, 100);
    Process& process = *made.processes.begin();
    process.totals.end = kLatestPickedTime;
    process.hooking = {pick(1, 9), pick(0, 99), pick(0, 9), {{pick(0, 2), pick_text()}}};
    process.inventory = {{{pick_text(), pick_flag(), 4, pick_bits(), 1000}}, {pick_text()}};
    made.texts.add(pick_text());
    for (size_t count = pick(1, 6); count > 0; --count) {
        const Nanos time = pick(0, kLatestPickedTime);
        const ThreadId thread = pick_id(made.threads);
        const auto stack = [&] { return pick_id(made.stacks, 1); };
        made.waits.push_back({time, thread, stack(), pick(0, 300), pick<WaitEnd>(0, 2), pick(0, 2),
                              pick<uint32_t>(10, 12)});
        made.throws.push_back(
            {time, thread, stack(), pick<uint32_t>(1, 500), {}, pick_flag(), pick_id(made.stacks)});
        made.pool_states.push_back(
            {time, {}, pick<uint32_t>(0, 9), pick<uint32_t>(0, 9), pick(0, 9), 0});
        made.call_times.push_back({time,
                                   thread,
                                   pick_id(made.locations),
                                   pick(0, 99),
                                   pick(0, 99),
                                   pick(0, 2),
                                   {{pick<uint32_t>(0, 319), pick(0, 9)}}});
        made.counters.push_back({time, thread, {}, {}, pick_bits()});
    }
    made.samples["calls"] = {pick_samples(made, false)};
    made.samples["calltime"] = {pick_samples(made, false)};
    return made;
}

TEST(Waiting, IsReadBackAsWritten) {
    for_all([] {
        const Profile made = pick_waiting_profile();
        const MemoryFile file;
        formats::write_recording(file.fd(), "test", made);
        EXPECT_TRUE(formats::read_recording(file.path()) == made);
    });
}

TEST(Waiting, SitesAddUpToTheMetricAndNoHolderHasMoreThanItsSite) {
    for_all([] {
        const Analysis analysis(pick_waiting_profile(),
                                {"locks", "", "", pick(0, 400), pick(500, 1500)});
        Nanos sum = 0;
        for (const WaitSite& site : wait_sites(analysis)) {
            sum += site.total;
            Nanos held = 0;
            for (const WaitSite::Holder& holder : site.holders) {
                held += holder.time;
            }
            EXPECT_LE(held, site.total);
        }
        EXPECT_EQ(sum, analysis.total());
    });
}

TEST(Waiting, EveryReportKeepsTheTargetsTextHarmless) {
    for_all([] {
        Profile made = pick_waiting_profile();
        for (Thread& thread : made.threads) {
            thread.name = "\x1b[2J" + pick_text();
        }
        for (Function& function : made.functions) {
            function.name += "\x1b";
        }
        for (const std::string& metric : made.settings.metrics) {
            const Analysis analysis(made, {metric, "", ""});
            const MemoryFile file;
            formats::Output out(file.fd());
            reports::write_report(analysis, {3, true, ""}, out);
            reports::write_json(reports::report_json(analysis, std::nullopt, nullptr), out);
            out.flush();
            EXPECT_EQ(file.contents().find('\x1b'), std::string::npos);
        }
    });
}

// Spelled out, so that a change to the released format cannot hide in a round trip.
TEST(Waiting, HasTheReleasedLayout) {
    const Data rows{6,  20, 6, 1, 1, 30, 2, 7, 9,       // a wait at 10
                    7,  2,  6, 0, 1, 3,  0, 1, 0,       // exceptions at 11
                    8,  0,  5, 0, 4, 3,  2, 1,          // the pool
                    9,  0,  8, 1, 0, 5,  4, 1, 1, 9, 2, // calls
                    10, 0,  4, 1, 0, 0,  6};            // a counter
    Profile read;
    read.threads.add({read.processes.add({}), 1, "a"});
    read.threads.add({ProcessId{}, 2, "b"});
    const StackId stack = read.stacks.add(
        {StackId::Empty, read.locations.add({{Frame{read.functions.add({"f"})}}, 0})});
    read.texts.add("text");
    ASSERT_TRUE(formats::recording::TimelineReader().read(rows, read));
    EXPECT_TRUE(read.waits.at(0) == (Wait{10, ThreadId{1}, stack, 30, WaitEnd::Unseen, 7, 9}));
    EXPECT_TRUE(read.throws.at(0) == (Throw{11, {}, stack, 3, {}, true, StackId::Empty}));
    EXPECT_TRUE(read.pool_states.at(0) == (PoolState{11, {}, 4, 3, 2, 1}));
    EXPECT_TRUE(read.call_times.at(0) == (CallTimes{11, ThreadId{1}, {}, 5, 4, 1, {{9, 2}}}));
    EXPECT_TRUE(read.counters.at(0) == (Counter{11, ThreadId{1}, {}, {}, 6}));
}

} // namespace
} // namespace clrscope::test
