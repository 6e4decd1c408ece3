#include "base/processor.h"
#include "cli/quantities.h"
#include "fixtures.h"
#include "formats/elf_core_writer.h"
#include "process/stacks.h"
#include "process/wait_graph.h"
#include "symbols/il_listing.h"

#include <elf.h>

#include <ranges>
#include <set>

namespace clrscope::process {
namespace {

using test::Data;
using test::for_all;
using test::pick;

// Each thread waits for at most one lock, which any threads hold.
Process pick_process() {
    Process process;
    const auto count = pick<uint32_t>(1, 9);
    process.locks.resize(pick(1, 6));
    for (uint32_t id = 1; id <= count; ++id) {
        Thread& thread = process.threads.emplace_back();
        thread.os_id = id;
        if (pick(0, 3) != 0) {
            thread.wait.kind = WaitKind::Monitor;
            process.locks[pick(0, process.locks.size() - 1)].waiters.push_back(id);
        }
    }
    for (Lock& lock : process.locks) {
        for (size_t left = pick(0, 2); left > 0; --left) {
            lock.owners.push_back({pick<uint32_t>(1, count)});
        }
    }
    return process;
}

// What is left once every thread that waits for none of the others has gone on.
std::set<Party> stuck_among(const WaitGraph& graph, std::set<Party> threads) {
    for (size_t round = threads.size(); round > 0; --round) {
        const std::set<Party> before = threads;
        std::erase_if(threads, [&](Party thread) {
            return std::ranges::none_of(graph.of(thread), [&](const Dependency& edge) {
                return before.contains(edge.holder);
            });
        });
    }
    return threads;
}

void expect_closed(const std::vector<Dependency>& cycle) {
    for (size_t at = 0; at < cycle.size(); ++at) {
        EXPECT_EQ(cycle[at].holder, cycle[(at + 1) % cycle.size()].waiter);
    }
}

TEST(WaitGraph, CyclesAndThoseBehindThemAreAllThatCannotGoOn) {
    for_all([] {
        const Process process = pick_process();
        const WaitGraph graph(process);
        std::set<Party> all;
        for (const Thread& thread : process.threads) {
            all.insert(thread.os_id);
        }
        std::vector<Party> in_cycles;
        for (const auto& cycle : graph.cycles()) {
            expect_closed(cycle);
            std::ranges::transform(cycle, std::back_inserter(in_cycles), &Dependency::waiter);
        }
        std::vector<Party> found = graph.stuck_behind(in_cycles);
        found.insert(found.end(), in_cycles.begin(), in_cycles.end());
        std::ranges::sort(found);
        const std::set<Party> stuck = stuck_among(graph, all);
        EXPECT_EQ(found, std::vector(stuck.begin(), stuck.end()));
    });
}

TEST(WaitGraph, AReaderWaitsForAWriterInLineButNotForAReader) {
    Process process;
    process.threads.resize(3);
    for (uint32_t id = 1; id <= 3; ++id) {
        process.threads[id - 1].os_id = id;
    }
    process.threads[1].wait.kind = WaitKind::Write;
    process.threads[2].wait.kind = WaitKind::Read;
    Lock& lock = process.locks.emplace_back();
    lock.kind = LockKind::ReaderWriter;
    lock.owners = {{1, WaitKind::Read}};
    lock.waiters = {2, 3};
    const WaitGraph graph(process);
    ASSERT_EQ(graph.of(3).size(), 1U);
    EXPECT_EQ(graph.of(3)[0].holder, 2U);
    EXPECT_EQ(graph.stuck_behind({1}), (std::vector<Party>{2, 3}));
}

// Each task has one unit of a semaphore, and may wait for one of another.
TEST(WaitGraph, ASemaphoreIsInACycleOnlyIfNoneOfItsHoldersCanGoOn) {
    for_all([] {
        constexpr Party kFirstTask = Party{1} << 40U;
        Process process;
        process.locks.resize(pick(1, 4));
        std::vector<std::optional<size_t>> wanted(pick(1, 8));
        for (size_t index = 0; index < process.locks.size(); ++index) {
            process.locks[index].kind = LockKind::Semaphore;
            process.locks[index].object.address = 2 * kFirstTask + index;
            process.locks[index].holders.are_all = true;
        }
        for (size_t task = 0; task < wanted.size(); ++task) {
            process.locks[pick(0, process.locks.size() - 1)].holders.parties.push_back(kFirstTask +
                                                                                       task);
            if (pick(0, 3) != 0) {
                wanted[task] = pick(0, process.locks.size() - 1);
                process.locks[wanted[task].value_or(0)].queued_tasks.push_back(kFirstTask + task);
            }
        }
        std::vector<bool> ends(wanted.size());
        for (size_t turn = 0; turn < wanted.size() * wanted.size(); ++turn) {
            const size_t task = turn % wanted.size();
            const auto& holders = process.locks[wanted[task].value_or(0)].holders.parties;
            ends[task] =
                !wanted[task] || holders.empty() ||
                std::ranges::any_of(holders, [&](Party each) { return ends[each - kFirstTask]; });
        }
        const auto cycles = WaitGraph(process).cycles();
        EXPECT_EQ(cycles.empty(), std::ranges::count(ends, false) == 0);
        for (const Dependency& each : cycles | std::views::join) {
            EXPECT_TRUE(each.waiter >= 2 * kFirstTask || !ends[each.waiter - kFirstTask]);
        }
    });
}

Stack stack_of(const std::string& letters) {
    Stack frames(letters.size());
    for (size_t at = 0; at < letters.size(); ++at) {
        frames[at].name = letters.substr(at, 1);
    }
    return frames;
}

std::string repeated(const std::string& text, size_t count) {
    std::string all;
    for (; count > 0; --count) {
        all += text;
    }
    return all;
}

TEST(Recursion, FoldingLosesNoFrame) {
    for_all([] {
        std::string letters;
        for (size_t left = pick(0, 4); left > 0; --left) {
            std::string cycle(pick(1, 4), ' ');
            std::ranges::generate(cycle, [] { return pick<char>('a', 'c'); });
            letters += repeated(cycle, pick(1, 12));
        }
        std::string unfolded;
        for (const process::Run& run : fold_recursion(stack_of(letters))) {
            unfolded += repeated(letters.substr(run.start, run.length), run.repeats);
        }
        EXPECT_EQ(unfolded, letters);
    });
}

TEST(Recursion, TheShortestCycleIsFound) {
    const auto runs = fold_recursion(stack_of("x" + repeated("abc", 1001) + "y"));
    ASSERT_EQ(runs.size(), 3U);
    EXPECT_EQ(std::pair(runs[1].length, runs[1].repeats), std::pair(size_t{3}, size_t{1001}));
}

// Of a method with one argument, one local and no result, whose only token is the string 1.
symbols::IlListing listing_of(const Data& code) {
    return symbols::list_il({code, {}, symbols::CallShape{1, false, false}, 1, [](uint32_t token) {
                                 return token == 1
                                            ? symbols::IlToken{symbols::IlOperand::String, "text"}
                                            : symbols::IlToken();
                             }});
}

TEST(IlListing, TheFirstInvalidInstructionIsMarked) {
    struct Case {
        Data code;
        uint32_t offset;
        std::string_view fault;
    };
    EXPECT_FALSE(listing_of({0x02, 0x2C, 0x06, 0x72, 1, 0, 0, 0, 0x0A, 0x2A}).invalid);
    for (const Case& each : std::vector<Case>{{{0x00, 0x24, 0x2A}, 1, "no such instruction"},
                                              {{0x17, 0x58, 0x2A}, 1, "takes 2 values"},
                                              {{0x17, 0x2A}, 1, "the stack has 1"},
                                              {{0x00, 0x03, 0x2A}, 1, "1 argument"},
                                              {{0x07, 0x2A}, 0, "1 local"},
                                              {{0x2B, 0x01, 0x1F, 5, 0x2A}, 0, "branches"},
                                              {{0x72, 2, 0, 0, 0, 0x2A}, 0, "for nothing"},
                                              {{0x7E, 1, 0, 0, 0, 0x2A}, 0, "wrong kind"},
                                              {{0x02, 0x2C, 0x01, 0x17, 0x2A}, 3, "another way"},
                                              {{0x00, 0x20, 1}, 1, "ends inside"},
                                              {{0x00, 0x00}, 1, "runs off"}}) {
        const symbols::IlListing listing = listing_of(each.code);
        EXPECT_EQ(listing.invalid, each.offset) << each.fault;
        EXPECT_NE(listing.fault.find(each.fault), std::string::npos) << listing.fault;
    }
}

TEST(IlListing, AnyBytesAreListedAndAFaultIsAtAnInstruction) {
    for_all([] {
        const Data code = test::pick_bytes(60);
        const symbols::IlListing listing = listing_of(code);
        EXPECT_EQ(listing.lines.empty(), code.empty());
        EXPECT_EQ(std::ranges::count(listing.lines, listing.invalid.value_or(UINT32_MAX),
                                     &symbols::IlLine::offset),
                  listing.invalid ? 1 : 0);
    });
}

formats::CoreContents pick_contents() {
    formats::CoreContents contents;
    contents.pid = pick<uint32_t>(1, 1U << 22U);
    contents.cause = {.thread = contents.pid, .resident = test::pick_bits()};
    contents.threads = {{contents.pid, {}, std::string(pick(0, 15), 'n')}};
    instruction_pointer(contents.threads[0].registers) = test::pick_bits();
    Address at = 0x10000;
    for (size_t left = pick(1, 5); left > 0; --left) {
        const Address start = at + 4096 * pick(0, 2);
        at = start + 4096 * pick(1, 3);
        contents.segments.push_back({start, at, PF_R});
        contents.mappings.push_back(
            {start, at, 4096 * pick(0, 9), "/" + std::string(pick(1, 9), 'p')});
    }
    return contents;
}

void expect_same_notes(const formats::ElfCore& core, const formats::CoreContents& contents) {
    EXPECT_EQ(std::tuple(core.pid(), core.cause().thread, core.cause().resident, core.whole_size()),
              std::tuple(contents.pid, contents.pid, contents.cause.resident, core.file_size()));
    EXPECT_EQ(
        std::pair(core.threads().at(0).name, instruction_pointer(core.threads().at(0).registers)),
        std::pair(contents.threads[0].name, instruction_pointer(contents.threads[0].registers)));
    EXPECT_TRUE(std::ranges::equal(
        core.mappings(), contents.mappings, [](const auto& one, const auto& other) {
            return std::tie(one.start, one.end, one.offset, one.path) ==
                   std::tie(other.start, other.end, other.offset, other.path);
        }));
}

TEST(CoreWriter, WhatIsWrittenIsRead) {
    for_all([] {
        const formats::CoreContents contents = pick_contents();
        const test::MemoryFile file;
        const auto offsets = formats::write_core_outline(Fd(dup(file.fd())), "test", contents);
        const size_t index = pick(0, offsets.size() - 1);
        const uint64_t word = test::pick_bits();
        EXPECT_EQ(pwrite(file.fd(), &word, sizeof word, static_cast<off_t>(offsets[index] + 8)), 8);
        formats::ElfCore core(Fd(dup(file.fd())), "test");
        expect_same_notes(core, contents);
        EXPECT_EQ(core.get<uint64_t>(contents.segments[index].start + 8), word);
    });
}

TEST(CoreWriter, MoreSegmentsThanTheHeaderCanCount) {
    formats::CoreContents contents;
    for (Address at = 1; at <= 70'000; ++at) {
        contents.segments.push_back({at * 8192, at * 8192 + 4096, PF_R});
    }
    const test::MemoryFile file;
    formats::write_core_outline(Fd(dup(file.fd())), "test", contents);
    formats::ElfCore core(Fd(dup(file.fd())), "test");
    EXPECT_EQ(core.get<uint8_t>(contents.segments.back().start), 0);
    EXPECT_FALSE(core.get<uint8_t>(contents.segments.back().end));
}

TEST(Size, UnitsAndRefusals) {
    EXPECT_EQ(cli::parse_size("256"), 256U);
    EXPECT_EQ(cli::parse_size("1.5G"), 1'500'000'000U);
    EXPECT_EQ(cli::parse_size("500 mb"), 500'000'000U);
    EXPECT_EQ(cli::parse_size("2KiB"), 2048U);
    for (const char* text : {"", "GB", "-1", "1x", "1iB", "1MBs", "inf", "nan", "99999999T"}) {
        EXPECT_FALSE(cli::parse_size(text)) << text;
    }
}

} // namespace
} // namespace clrscope::process
