#include "base/processor.h"
#include "fixtures.h"
#include "formats/elf_core.h"
#include "formats/snapshot.h"
#include "formats/snapshot_file.h"
#include "heap_fixtures.h"
#include "os/worker.h"
#include "reports/heap_reports.h"

#include <elf.h>
#include <zstd.h>

#include <csignal>
#include <fmt/format.h>

namespace clrscope::formats {
namespace {

using test::Data;
using test::for_all;
using test::MemoryFile;
using test::pick;

Fd opened(const MemoryFile& file) {
    return Fd(dup(file.fd()));
}

void save(const heap::Heap& heap, const MemoryFile& file, Bytes values = {}) {
    const Fd own = opened(file);
    SnapshotWriter writer(own, "test");
    for (size_t at = 0; at < values.size(); at += 16) {
        writer.add_values(0x10000 + at,
                          values.subspan(at, std::min<size_t>(16, values.size() - at)));
    }
    writer.finish(heap);
}

std::string every_report(heap::Heap heap) {
    heap::Analysis analysis(std::move(heap));
    const MemoryFile file;
    Output out(file.fd());
    const reports::HeapView view{&analysis, &out, false, 100};
    const auto types = heap::types_named(analysis.heap().types, "*");
    reports::write_heap_stats(view, true, true);
    reports::write_heap_regions(view);
    reports::write_heap_handles(view);
    reports::write_heap_strings(view);
    reports::write_heap_objects(view, types, false);
    reports::write_heap_dominators(view, heap::kNoObject);
    reports::write_paths_to_types(view, types);
    heap::HeapValues values(analysis.heap());
    const std::string first = fmt::format("{:#x}", analysis.heap().address(0));
    reports::write_heap_value(view, heap::choose_value(analysis, values, first, ""), 2);
    reports::write_heap_verdict(view);
    heap::Query query("select * from refs");
    reports::write_query_result(view, query);
    out.flush();
    return file.contents();
}

TEST(Snapshot, ReadsBackTheSame) {
    for_all([] {
        heap::Heap heap = test::random_heap();
        heap.origin.program = test::pick_text();
        heap.texts[0] = test::pick_text();
        const Data values = test::pick_bytes(100);
        const MemoryFile plain;
        const MemoryFile with_values;
        save(heap, plain);
        save(heap, with_values, values);
        const auto memory = read_snapshot(opened(with_values), "test", false).values;
        Data back(values.size() + 1);
        back.resize(memory ? memory->read_some(0x10000, back) : 0);
        EXPECT_EQ(back, values);
        EXPECT_EQ(every_report(read_snapshot(opened(plain), "test", true)),
                  every_report(std::move(heap)));
    });
}

TEST(Snapshot, ACutOneIsRefused) {
    for_all([] {
        const MemoryFile file;
        save(test::random_heap(), file);
        ASSERT_EQ(ftruncate(file.fd(), pick<off_t>(0, file.contents().size() - 1)), 0);
        EXPECT_NE(
            test::error_of([&] { read_snapshot(opened(file), "test", true); }).find("cut off"),
            std::string::npos);
    });
}

// Damage under the checksums, so that it reaches the parser.
Data with_damaged_chunk(const MemoryFile& file) {
    using snapshot::ChunkKind;
    snapshot::File chunks(opened(file), "test", true);
    const auto victim = pick<ChunkKind>(2, 4);
    ByteWriter out;
    out.raw(bytes_of(file.contents()).first(snapshot::kFileHeaderSize));
    const auto add = [&](snapshot::ChunkHeader header, const Data& plain) {
        Data stored(ZSTD_compressBound(plain.size()));
        stored.resize(ZSTD_compress(stored.data(), stored.size(), plain.data(), plain.size(), 1));
        header.stored_size = static_cast<uint32_t>(stored.size());
        header.plain_size = static_cast<uint32_t>(plain.size());
        header.checksum = header_checksum_of(header);
        out.fixed(header);
        out.raw(stored);
    };
    add({0, static_cast<ChunkKind>(99), 0, 0, 0, 0}, {1, 2, 3});
    for (const ChunkKind kind : {ChunkKind::Facts, ChunkKind::Objects, ChunkKind::Edges}) {
        for (const auto& chunk : chunks.chunks_of(kind)) {
            add(chunk, kind == victim ? test::damaged(chunks.unpack(chunk)) : chunks.unpack(chunk));
        }
    }
    add({0, ChunkKind::End, 0, 0, 0, 0}, {});
    return test::data_of(out.bytes());
}

TEST(Snapshot, ADamagedOneIsRefusedOrSafeToUse) {
    size_t refused = 0;
    size_t used = 0;
    for_all([&] {
        const MemoryFile file;
        save(test::random_heap(), file);
        for (int round = 0; round < 10; ++round) {
            try {
                every_report(
                    read_snapshot(opened(MemoryFile(with_damaged_chunk(file))), "test", true));
                ++used;
            } catch (const Error&) {
                ++refused;
            }
        }
    });
    EXPECT_GT(refused, 10);
    EXPECT_GT(used, 10);
}

// It has the page at 0x2000 of a file that is mapped from 0x1000 to 0x4000.
Data small_core() {
    ByteWriter note;
    note.fixed(Elf64_Nhdr{5, 44, NT_FILE});
    note.fixed(std::array<char, 8>{"CORE"});
    note.fixed(std::array<uint64_t, 5>{1, 4096, 0x1000, 0x4000, 0});
    note.fixed(std::array<char, 4>{"/ab"});
    constexpr uint64_t kNotes = sizeof(Elf64_Ehdr) + 2 * sizeof(Elf64_Phdr);
    Elf64_Ehdr header{};
    header.e_ident[EI_CLASS] = ELFCLASS64;
    header.e_type = ET_CORE;
    header.e_machine = kProcessor.in_elf;
    header.e_phoff = sizeof header;
    header.e_phnum = 2;
    ByteWriter out;
    out.fixed(header);
    out.fixed(Elf64_Phdr{PT_NOTE, 0, kNotes, 0, 0, note.size(), 0, 0});
    out.fixed(Elf64_Phdr{PT_LOAD, 0, kNotes + note.size(), 0x2000, 0, 0x1000, 0x1000, 0});
    out.raw(note.bytes());
    out.raw(Data(0x1000, 'c'));
    return test::data_of(out.bytes());
}

TEST(Core, AFileFillsWhatWasLeftOutButNotWhatWasCut) {
    const MemoryFile mapped(Data(0x2800, 'f'));
    const MemoryFile file(small_core());
    ElfCore core(opened(file), "test");
    Data bytes(0x4000);
    EXPECT_EQ(core.read_some(0x1000, bytes), 0);
    core.fill_from("/ab", opened(mapped));
    EXPECT_EQ(core.read_some(0x1000, bytes), 0x3000);
    EXPECT_EQ((Data{bytes[0xFFF], bytes[0x1000], bytes[0x2000], bytes[0x2800]}),
              (Data{'f', 'c', 'f', 0}));

    ASSERT_EQ(ftruncate(file.fd(), static_cast<off_t>(core.file_size() - 0x100)), 0);
    ElfCore cut(opened(file), "test");
    cut.fill_from("/ab", opened(mapped));
    EXPECT_EQ(cut.read_some(0x1000, bytes), 0x1F00);
    EXPECT_EQ(cut.whole_size(), core.file_size());
}

TEST(Core, ADamagedOneIsRefusedOrSafeToRead) {
    for_all([] {
        Data start = small_core();
        start.resize(300);
        const MemoryFile file(test::damaged(start));
        try {
            ElfCore core(opened(file), "test");
            core.fill_from("/ab", opened(file));
            Data bytes(0x2000);
            EXPECT_LE(core.read_some(pick(0, 0x5000), bytes), bytes.size());
        } catch (const Error& error) {
            EXPECT_TRUE(std::string_view(error.what()).starts_with("test is"));
        }
    });
}

std::pair<std::string, std::string> work_through(const std::string& jobs) {
    std::string done;
    std::atomic<uint64_t>* beats = nullptr;
    const auto answer = [&](size_t job, ByteWriter& out) {
        if (jobs[job] == 'c') {
            kill(getpid(), SIGKILL);
        } else if (jobs[job] == 'h') {
            pause();
        } else if (jobs[job] == 't') {
            fail("it threw");
        }
        for (int beat = 0; jobs[job] == 's' && beat < 60; ++beat, ++*beats) {
            usleep(20'000);
        }
        out.raw(Data(100'000, geteuid() == 0 ? '#' : static_cast<uint8_t>(jobs[job])));
    };
    const std::string trouble = os::run_guarded(
        {jobs.size(), 600 * kMillisecond, [&](auto& pulse) { beats = &pulse; }, answer,
         [&](size_t, Bytes bytes) { done += static_cast<char>(bytes[99'999]); }});
    return {done, trouble};
}

TEST(Worker, GoesOnAfterACrashOrAHangAndHasNoPrivileges) {
    using Result = std::pair<std::string, std::string>;
    EXPECT_EQ(work_through("1s2"), Result("1s2", ""));
    EXPECT_EQ(work_through("1cc2t3c"), Result("123", "it crashed"));
    EXPECT_EQ(work_through("t1"), Result("1", "it threw"));
    const auto [done, trouble] = work_through("1h2h3");
    EXPECT_EQ(done, "12");
    EXPECT_TRUE(trouble.starts_with("it hung"));
}

} // namespace
} // namespace clrscope::formats
