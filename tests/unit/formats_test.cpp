#include "fixtures.h"

#include "formats/recording_reader.h"
#include "formats/recording_records.h"
#include "formats/recording_writer.h"
#include "profile/analysis.h"
#include "profile/function_detail.h"
#include "support/text.h"

namespace clrscope::test {
namespace {

using namespace profile;
using namespace formats;
using namespace formats::recording;

constexpr size_t kFileHeaderSize = 16;
constexpr size_t kChunks = 4;
constexpr size_t kSamplesPerChunk = 3;
const ReadOptions kSalvage{.salvage = true};

uint32_t pick_word() {
    return static_cast<uint32_t>(pick_bits());
}

// Also with arbitrary values in the fields that no analysis looks at.
Profile pick_detailed_profile() {
    Profile made = pick_profile();
    made.settings = {pick_bits(), pick_word(), pick_flag(), made.settings.metrics};
    made.complete = pick_flag();
    made.recorder_cpu = made.complete ? pick_bits() : 0;
    const ProcessTotals totals{pick_bits(), pick_bits(), pick_bits(), pick_bits(), pick_bits(),
                               pick_bits(), pick_bits(), pick_bits(), pick_bits(), pick_bits(),
                               pick_bits(), pick_bits(), pick_bits(), pick_bits()};
    const std::vector<std::string> arguments{pick_text(), pick_text()};
    const ProcessId process =
        made.processes.add({pick_word(), arguments, pick_text(), pick_bits(), pick_bits(),
                            pick_text(), pick_bits(), pick_text(), totals});
    made.processes[process].tick = pick_bits();
    made.processes[process].hooking = {1,  pick_bits(), pick_bits(),
                                       {}, arguments,   {pick_bits(), pick_text()}};
    made.threads.add({pick_id(made.processes), pick_word(), pick_text()});
    made.modules.add({pick<ModuleKind>(0, 2), pick_text(), pick_text(), pick_text()});
    made.files.add({pick_text(), pick_text()});
    made.functions.add({pick_text(), pick<FunctionKind>(0, 5), pick_id(made.modules)});
    const Frame frame{pick_id(made.functions), pick_word(), pick_word(), pick_id(made.files),
                      pick_word()};
    const CodeId code{pick_word()};
    made.locations.add({{frame}, pick_bits(), pick<symbols::Tier>(0, 4), code, pick_word()});
    made.code[code] = {
        pick_flag(),
        pick_bits(),
        pick_text(),
        {{0, pick_id(made.locations), pick_text()}, {pick_word(), pick_id(made.locations), ""}}};
    made.inlinings.push_back({pick_id(made.functions), pick_id(made.functions), pick_flag()});
    made.samples["cpu"][0].push_back({pick_bits(), pick_bits() >> 9U, pick_id(made.stacks, 1),
                                      pick_id(made.threads), pick_word(), pick_flag()});
    return made;
}

Profile read_data(Bytes data, const ReadOptions& options = {}) {
    return read_recording(MemoryFile(data).path(), options);
}

std::string refusal_of(Bytes data, const ReadOptions& options = {}) {
    return error_of([&] { read_data(data, options); });
}

struct Recording {
    Data data;
    std::vector<Sample> samples;
    size_t tables_end = 0;
    std::vector<size_t> sample_chunk_ends;

    // Those in the chunks that lie wholly within the first `size` bytes.
    std::vector<Sample> samples_within(size_t size) const {
        const auto chunks = std::ranges::upper_bound(sample_chunk_ends, size);
        std::vector<Sample> first = samples;
        first.resize(static_cast<size_t>(chunks - sample_chunk_ends.begin()) * kSamplesPerChunk);
        return first;
    }
};

// Flushed several times, as by the recorder. Its samples are at 100, 200, 300 and so on.
Recording small_recording() {
    const MemoryFile file;
    Recording made;
    RecordingWriter writer(file.fd(), "test", {0, 100, false, {"cpu"}});
    const ThreadId thread = writer.add(Thread{writer.add(Process{}), 7, "main"});
    const FunctionId function = writer.add(Function{"Main", FunctionKind::Managed, {}});
    const LocationId location = writer.add(Location{{Frame{function}}, 0});
    writer.flush();
    made.tables_end = file.contents().size();
    StackId stack = StackId::Empty;
    for (size_t chunk = 0; chunk < kChunks; ++chunk) {
        stack = writer.add(Stack{stack, location});
        for (size_t index = 0; index < kSamplesPerChunk; ++index) {
            made.samples.push_back({100 * (made.samples.size() + 1), 10 + index, stack, thread});
            writer.add("cpu", made.samples.back());
        }
        writer.flush();
        made.sample_chunk_ends.push_back(file.contents().size());
    }
    writer.finish(5);
    made.data = data_of(bytes_of(file.contents()));
    return made;
}

ChunkHeader header_for(ChunkKind kind, uint16_t version, Bytes stored) {
    const auto size = static_cast<uint32_t>(stored.size());
    return {0, checksum_of(stored), kind, version, size, size, 0, 0};
}

// Puts a chunk with a correct header checksum after the first tables.
Data with_chunk(const Recording& recording, ChunkHeader header, Bytes stored) {
    header.header_checksum = header_checksum_of(header);
    ByteWriter out;
    out.raw(Bytes(recording.data).first(recording.tables_end));
    out.fixed(header);
    out.raw(stored);
    out.raw(Bytes(recording.data).subspan(recording.tables_end));
    return data_of(out.bytes());
}

Data records(std::initializer_list<std::pair<RecordKind, Data>> list) {
    ByteWriter out;
    for (const auto& [kind, fields] : list) {
        out.fixed(kind);
        out.blob(fields);
    }
    return data_of(out.bytes());
}

// Spelled out, so that a change to the released format cannot hide in a round trip.
Data literal_tables() {
    return records({{RecordKind::Settings, {9, 100, 1, 1, 3, 'c', 'p', 'u'}},
                    {RecordKind::Process, {42, 1, 1, 'a', 1, '8', 2, 3, 1, 't', 4, 0}},
                    {RecordKind::Totals, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}},
                    {RecordKind::Thread, {0, 0, 43, 1, 'm'}},
                    {RecordKind::Module, {2, 1, 'p', 1, 'i', 1, 'd'}},
                    {RecordKind::File, {1, 's', 1, 'c'}},
                    {RecordKind::Function, {1, 'F', 1, 1, 0}},
                    {RecordKind::Function, {1, 'G', 1, 1, 1}},
                    {RecordKind::Location, {2, 0, 5, 6, 1, 7, 1, 0, 0, 0, 0, 8}},
                    {RecordKind::Stacks, {1, 0, 1, 0, 3, 0}},
                    {RecordKind::Inlining, {0, 1, 1}}});
}

Data literal_samples() {
    return {3, 'c', 'p', 'u', 2, 40, 7, 2, 0, 2, 9, 8, 3, 0, 7};
}

bool add_samples(Bytes chunk, Profile& profile) {
    auto read = read_samples(chunk, profile.stacks.size(), profile.threads.size());
    if (read) {
        profile.samples[read->metric].push_back(std::move(read->samples));
    }
    return read.has_value();
}

Profile literal_profile() {
    Profile made;
    EXPECT_TRUE(read_tables(literal_tables(), made));
    return made;
}

TEST(Recording, ReadsBackWhatWasWritten) {
    for_all([] {
        const Profile written = pick_detailed_profile();
        const MemoryFile file;
        write_recording(file.fd(), "test", written);
        EXPECT_TRUE(read_recording(file.path()) == written);
    });
}

TEST(Recording, KeepsSamplesInOrderAcrossTheWritersOwnFlushes) {
    Profile written = literal_profile();
    auto& block = written.samples["cpu"].emplace_back();
    for (uint64_t index = 0; index < 100'010; ++index) {
        block.push_back({index * 3, index % 7, StackId{1}, ThreadId{0}});
    }
    const MemoryFile file;
    write_recording(file.fd(), "test", written);
    const Profile read = read_recording(file.path());
    EXPECT_GT(read.samples.at("cpu").size(), 1U);
    EXPECT_TRUE(samples_of(read, "cpu") == block);
}

TEST(Recording, SamplesOfAMissingStackAreDamageWhereverTheyAreDecoded) {
    Profile written = literal_profile();
    auto& block = written.samples["cpu"].emplace_back(250'000, Sample{1, 1, StackId{1}});
    block[150'000].stack = StackId{99};
    const MemoryFile file;
    write_recording(file.fd(), "test", written);
    EXPECT_TRUE(contains(error_of([&] { read_recording(file.path()); }), "is corrupt at byte"));
    const Profile saved = read_recording(file.path(), {.salvage = true});
    EXPECT_EQ(samples_of(saved, "cpu").size(), 100'000U);
    EXPECT_FALSE(saved.complete);
}

TEST(Recording, CutAnywhereGivesItsWholeChunks) {
    const Recording whole = small_recording();
    EXPECT_TRUE(read_data(whole.data).complete);
    for (size_t size = 0; size < whole.data.size(); ++size) {
        const Bytes cut = Bytes(whole.data).first(size);
        if (size < whole.tables_end) {
            ASSERT_PRED2(contains, refusal_of(cut), size == 0 ? "is empty" : "cut off") << size;
        } else {
            const Profile read = read_data(cut);
            ASSERT_FALSE(read.complete) << size;
            ASSERT_TRUE(samples_of(read, "cpu") == whole.samples_within(size)) << size;
        }
    }
}

TEST(Recording, AnyChangedByteIsRefused) {
    const Recording whole = small_recording();
    for (size_t at = 0; at < whole.data.size(); ++at) {
        Data data = whole.data;
        data[at] ^= static_cast<uint8_t>(1U << (at % 8));
        const std::string refusal = refusal_of(data);
        ASSERT_NE(refusal, "no error") << at;
        ASSERT_EQ(contains(refusal, "corrupt at byte"), at >= kFileHeaderSize) << at;
    }
}

TEST(Recording, SalvageGivesWhatComesBeforeAChangedByte) {
    const Recording whole = small_recording();
    for (size_t at = whole.tables_end; at < whole.data.size(); ++at) {
        Data data = whole.data;
        data[at] ^= 0xFFU;
        const Profile read = read_data(data, kSalvage);
        ASSERT_FALSE(read.complete) << at;
        ASSERT_TRUE(samples_of(read, "cpu") == whole.samples_within(at)) << at;
    }
}

TEST(Recording, PassesOverChunksOutsideTheTimeRange) {
    const Recording whole = small_recording();
    const std::vector<Sample> second(whole.samples.begin() + 3, whole.samples.begin() + 6);
    EXPECT_TRUE(samples_of(read_data(whole.data, {.from = 450, .to = 550}), "cpu") == second);
}

TEST(Recording, PassingOverChunksChangesNoWeight) {
    for_all([] {
        const Profile written = pick_profile();
        const MemoryFile file;
        write_recording(file.fd(), "test", written);
        Filter filter;
        filter.from = pick(0, kLatestPickedTime);
        filter.to = filter.from + pick(0, 100);
        const Profile read = read_recording(file.path(), {filter.from, filter.to});
        EXPECT_EQ(select(read, filter).weight.total, select(written, filter).weight.total);
    });
}

TEST(Recording, SkipsChunksOfALaterRelease) {
    const Recording whole = small_recording();
    const Profile expected = read_data(whole.data);
    const Data body{1, 2, 3};
    EXPECT_TRUE(read_data(with_chunk(whole, header_for(ChunkKind{99}, 1, body), body)) == expected);
    EXPECT_TRUE(read_data(with_chunk(whole, header_for(ChunkKind::Tables, 2, body), body)) ==
                expected);
}

TEST(Recording, RefusesChunksThatCannotBeUnpacked) {
    const Recording whole = small_recording();
    const Data body{1, 2, 3};
    const ChunkHeader not_compressed = header_for(ChunkKind::Tables, 1, body);
    ChunkHeader huge_plain = not_compressed;
    huge_plain.plain_size = uint64_t{1} << 60U;
    ChunkHeader huge_stored = not_compressed;
    huge_stored.stored_size = UINT32_MAX;
    for (const ChunkHeader& header : {not_compressed, huge_plain, huge_stored}) {
        EXPECT_PRED2(contains, refusal_of(with_chunk(whole, header, body)),
                     "corrupt at byte " + std::to_string(whole.tables_end));
    }
}

TEST(Recording, SaysWhyAFileIsNotOneItCanRead) {
    Data newer = small_recording().data;
    newer[kMagic.size()] = 2;
    EXPECT_PRED2(contains, refusal_of(newer, kSalvage), "format version 2");
    Data as_text = small_recording().data;
    as_text.erase(std::ranges::find(as_text, '\r'));
    EXPECT_PRED2(contains, refusal_of(as_text), "text mode");
    EXPECT_PRED2(contains, refusal_of(bytes_of("main;work 12\n")), "not a clrscope recording");
}

TEST(Records, HaveTheirReleasedLayout) {
    Profile expected;
    expected.settings = {9, 100, true, {"cpu"}};
    expected.processes.add({42, {"a"}, "8", 2, 3, "t", 4, "", {1, 2, 3, 4, 5, 6, 7, 8, 9}});
    expected.threads.add({ProcessId{0}, 43, "m"});
    const ModuleId module = expected.modules.add({ModuleKind::Managed, "p", "i", "d"});
    const FileId file = expected.files.add({"s", "c"});
    const FunctionId outer = expected.functions.add({"F", FunctionKind::Managed, module});
    const FunctionId inner = expected.functions.add({"G", FunctionKind::Managed, module, 1});
    const LocationId location =
        expected.locations.add({{{outer, 5, 6, file, 7}, {inner, 0, 0, FileId::None, 0}}, 8});
    const StackId first = expected.stacks.add({StackId::Empty, location});
    const StackId second = expected.stacks.add({first, location});
    const StackId third = expected.stacks.add({StackId::Empty, location});
    expected.inlinings.push_back({outer, inner, true});
    expected.samples["cpu"].push_back(
        {{20, 7, second, ThreadId{0}, 1, false}, {15, 8, third, ThreadId{0}, 3, true}});

    Profile read = literal_profile();
    ASSERT_TRUE(add_samples(literal_samples(), read));
    EXPECT_TRUE(read == expected);
}

TEST(Records, SkipKindsAndFieldsOfALaterRelease) {
    Profile read;
    ASSERT_TRUE(read_tables(records({{RecordKind{200}, {0xFF, 0xFF}},
                                     {RecordKind::File, {1, 'a', 1, 'b', 0xFF, 0xFF}},
                                     {RecordKind::File, {1, 'c', 0}}}),
                            read));
    Profile expected;
    expected.files.add({"a", "b"});
    expected.files.add({"c", ""});
    EXPECT_TRUE(read == expected);
}

TEST(Records, RefuseIdsAndSizesThatLeadNowhere) {
    const std::vector<std::pair<RecordKind, Data>> cases{
        {RecordKind::Totals, {1, 0, 0, 0, 0, 0, 0, 0, 0, 0}},
        {RecordKind::Thread, {0, 1, 5, 0}},
        {RecordKind::Thread, {2, 0, 5, 0}},
        {RecordKind::File, {9, 'a'}},
        {RecordKind::Function, {0, 1, 2, 0}},
        {RecordKind::Function, {0, 6, 1, 0}},
        {RecordKind::Location, {0, 0}},
        {RecordKind::Location, {1, 2, 0, 0, 0, 0, 0}},
        {RecordKind::Location, {1, 0, 0, 0, 2, 0, 0}},
        {RecordKind::Location, {0xFF, 0xFF, 0xFF, 0xFF, 0x7F}},
        {RecordKind::Stacks, {0, 0}},
        {RecordKind::Stacks, {5, 0}},
        {RecordKind::Stacks, {1, 1}},
        {RecordKind::Inlining, {2, 0, 0}},
        {RecordKind::Inlining, {0, 2, 0}}};
    for (const auto& record : cases) {
        Profile read = literal_profile();
        const Data chunk = records({record});
        EXPECT_FALSE(read_tables(chunk, read)) << to_hex(chunk);
    }
    for (const Data& chunk : {Data{0, 1, 0, 1, 0, 0, 2}, Data{0, 1, 0, 1, 4, 0, 2},
                              Data{0, 1, 0, 1, 1, 1, 2}, Data{0, 2, 0, 1, 1, 0, 2}}) {
        Profile read = literal_profile();
        EXPECT_FALSE(add_samples(chunk, read)) << to_hex(chunk);
        EXPECT_TRUE(read.samples.empty());
    }
}

// Refused chunks are analysed too, since --salvage keeps the rows before the bad one.
void expect_analysable(Bytes tables, Bytes samples) {
    Profile read;
    read_tables(tables, read);
    add_samples(samples, read);
    read.settings.metrics = {"cpu"};
    uint64_t expected = 0;
    for (const Sample& sample : samples_of(read, "cpu")) {
        // A time range leaves its end out, even the one without a limit.
        expected += sample.blocked || sample.time != UINT64_MAX ? sample.weight : 0;
    }
    const Analysis analysis(std::move(read), {});
    EXPECT_EQ(analysis.tree.nodes[NodeId::Root].total, expected);
    analysis.functions.for_each([&](FunctionId id, const FunctionTotals& totals) {
        const FunctionDetail detail = function_detail(analysis.profile, analysis.selection,
                                                      analysis.tree, analysis.functions, id);
        for (const Neighbour& caller : detail.callers) {
            EXPECT_LE(caller.weight, totals.total);
        }
    });
}

TEST(Records, WhateverIsAcceptedCanBeAnalysed) {
    for_all([] {
        expect_analysable(pick_bytes(40), literal_samples());
        expect_analysable(literal_tables(), pick_bytes(20));
        for (int round = 0; round < 10; ++round) {
            expect_analysable(damaged(literal_tables()), literal_samples());
            expect_analysable(literal_tables(), damaged(literal_samples()));
        }
    });
}

} // namespace
} // namespace clrscope::test
