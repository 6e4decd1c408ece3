#include "cli/quantities.h"
#include "fixtures.h"
#include "formats/export_parts.h"
#include "formats/recording_writer.h"
#include "store/clickhouse.h"
#include "store/joiner.h"
#include "store/journal.h"
#include "support/error.h"

#include <fcntl.h>

#include <fstream>

namespace clrscope::test {
namespace {

using namespace profile;
using store::Journal;
using store::Segment;

// Each sample in words that no numbering changes.
void spell_samples(const Profile& profile, std::multiset<std::string>& out) {
    for (const std::string_view metric : {kCpuMetric, kWallMetric}) {
        for (const Sample& sample : samples_of(profile, metric)) {
            std::string text = fmt::format(
                "{} {} {} {} {} {}", metric, profile.settings.unix_start + sample.time,
                sample.weight, sample.count, sample.blocked, profile.threads[sample.thread].name);
            for (const LocationId location : formats::locations_of(profile, sample.stack)) {
                for (const Frame& frame : profile.locations[location].frames) {
                    text += fmt::format(" {}:{}:{}", profile.functions[frame.function].name,
                                        profile.files[frame.file].path, frame.line);
                }
            }
            out.insert(text);
        }
    }
}

TEST(Joiner, KeepsEverySampleAndSumsTheCountersOfAProcess) {
    for_all([] {
        store::Joiner joiner;
        std::multiset<std::string> before;
        std::map<Labels, uint64_t> lost;
        for (size_t part = 1, count = pick(1, 4); part <= count; ++part) {
            Profile own = pick_profile();
            own.settings.unix_start = part * kLatestPickedTime;
            Process& process = *own.processes.begin();
            process.labels = {{"pid", std::to_string(pick(1, 2))}};
            lost[process.labels] += process.totals.lost_samples = pick(0, 9);
            spell_samples(own, before);
            joiner.add(own);
        }
        const Profile whole = joiner.finish();
        std::multiset<std::string> after;
        spell_samples(whole, after);
        EXPECT_EQ(before, after);
        EXPECT_EQ(whole.processes.size(), lost.size());
        for (const Process& process : whole.processes) {
            EXPECT_EQ(process.totals.lost_samples, lost[process.labels]);
        }
    });
}

// The writer of a journal is killed.
struct Crash {};

TEST(Journal, EverySampleGetsIntoOneSegmentWhereverItIsKilled) {
    const std::filesystem::path path =
        testing::TempDir() + fmt::format("journal-{}.clrscope", getpid());
    for_all([&] {
        Profile source = pick_profile();
        source.complete = false;
        source.settings.unix_start = kSecond;
        source.processes.begin()->labels = {{"pid", "1"}};
        const std::vector<Sample> samples = samples_of(source, kCpuMetric);
        source.samples.erase("wall");
        std::multiset<std::string> written;
        spell_samples(source, written);

        const Fd file(
            open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR));
        formats::RecordingWriter writer(file.get(), path, source.settings);
        const auto add_all = [&](const auto& rows, long first) {
            std::for_each(rows.begin() + first, rows.end(),
                          [&](const auto& row) { writer.add(row); });
        };
        add_all(source.processes, 0);
        add_all(source.threads, 0);
        add_all(source.modules, 1);
        add_all(source.files, 1);
        add_all(source.functions, 0);
        add_all(source.locations, 0);
        add_all(source.stacks, 1);

        std::map<Segment, Profile> stored;
        const auto store = [&](const Segment& segment, const Profile& piece) {
            const auto [place, is_new] = stored.emplace(segment, piece);
            EXPECT_TRUE(is_new || place->second == piece);
        };
        const auto store_or_crash = [&](const Segment& segment, const Profile& piece) {
            const size_t luck = pick(0, 3);
            if (luck != 0) {
                store(segment, piece);
            }
            if (luck < 2) {
                throw Crash();
            }
        };
        ProcessTotals totals;
        auto journal = std::make_unique<Journal>(path);
        for (const Sample& sample : samples) {
            writer.add(kCpuMetric, sample);
            totals = {totals.end + kMillisecond, totals.kernel_cpu + sample.weight};
            writer.update(ProcessId{}, totals);
            writer.flush();
            try {
                pick_flag() ? journal->cut(store_or_crash) : void();
            } catch (const Crash&) {
                journal = std::make_unique<Journal>(path);
            }
        }
        EXPECT_TRUE(os::write_all(file.get(), pick_bytes(30)));
        Journal::close_left(path, store);

        std::multiset<std::string> found;
        Nanos counted = 0;
        for (const auto& [segment, piece] : stored) {
            EXPECT_EQ(Segment::named(segment.file_name()), segment);
            spell_samples(piece, found);
            counted += piece.processes.begin()->totals.kernel_cpu;
        }
        EXPECT_EQ(found, written);
        EXPECT_EQ(counted, totals.kernel_cpu);
        EXPECT_FALSE(std::filesystem::exists(path));
    });
}

TEST(Journal, IsDeletedUnreadOnlyIfItHadJustBeenBegun) {
    const std::filesystem::path path = testing::TempDir() + "clrscope-left-journal";
    const auto take = [](const Segment&, const Profile&) { FAIL(); };
    std::ofstream(path) << std::string(4000, 'x');
    EXPECT_THROW(Journal::close_left(path, take), Error);
    EXPECT_TRUE(std::filesystem::exists(path));
    std::filesystem::resize_file(path, 4);
    Journal::close_left(path, take);
    EXPECT_FALSE(std::filesystem::exists(path));
}

TEST(Query, OnlyStarAndQuestionMarkAreSpecial) {
    EXPECT_TRUE((store::Query{{{"a", "x[1]\\*"}}}.takes({{"a", "x[1]\\y"}, {"b", ""}})));
    EXPECT_FALSE((store::Query{{{"a", "x[1]"}}}.takes({{"a", "x1"}, {"b", ""}})));
    EXPECT_EQ(store::clickhouse::like_pattern("a%_\\*?"), "a\\%\\_\\\\%_");
    for_all([] {
        const std::string quoted = store::clickhouse::literal(pick_text());
        EXPECT_EQ(std::ranges::count(quoted, '\''), 2);
        EXPECT_FALSE(quoted.ends_with("\\'"));
    });
}

TEST(Moment, IsAgoOrByTheClock) {
    constexpr Nanos kMinute = 60 * kSecond;
    constexpr Nanos kMarch = 1'772'323'200 * kSecond; // the first, of 2026
    constexpr Nanos kNow = kMarch + 90 * kMinute;
    EXPECT_EQ(cli::parse_moment("15m", kNow), kNow - 15 * kMinute);
    EXPECT_EQ(cli::parse_moment("2026-03-01Z", kNow), kMarch);
    EXPECT_EQ(cli::parse_moment("2026-03-01 00:02Z", kNow), kMarch + 2 * kMinute);
    EXPECT_EQ(cli::parse_moment("01:00:30Z", kNow), kMarch + 60 * kMinute + 30 * kSecond);
    EXPECT_EQ(cli::parse_moment("23:00Z", kNow), kMarch - 60 * kMinute);
    for (const char* wrong : {"", "noon", "25:00", "2026-02-30", "2026-03-01 1", "9999-01-01"}) {
        EXPECT_EQ(cli::parse_moment(wrong, kNow), std::nullopt) << wrong;
    }
}

} // namespace
} // namespace clrscope::test
