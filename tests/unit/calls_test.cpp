#include "agent/calls/compile_guard.h"
#include "agent/calls/thread_calls.h"
#include "agent/calls/unload_guard.h"
#include "base/pages.h"
#include "base/patterns.h"
#include "clr/hooked_body.h"
#include "clr/signatures.h"
#include "fixtures.h"

#include <map>
#include <thread>

namespace clrscope::test {
namespace {

using namespace clr;

constexpr HookedBody::Hooks kHooks{1, 0x1000, 0x2000, 0x11000001, 0x11000002, 0x11000003, 0, false};

std::vector<il::Instruction> instructions_of(Bytes code) {
    std::vector<il::Instruction> all;
    EXPECT_TRUE(
        il::for_each_instruction(code, [&](const il::Instruction& each) { all.push_back(each); }));
    return all;
}

// Where it can go other than on.
std::vector<int64_t> targets_of(const il::Instruction& each) {
    std::vector<int64_t> targets;
    const bool is_short = each.opcode >= il::FirstShortBranch && each.opcode < il::FirstBranch;
    const bool is_long = each.opcode >= il::FirstBranch && each.opcode <= il::Switch;
    for (ByteReader in(each.operand); (is_short || is_long) && !in.at_end();) {
        targets.push_back(int64_t{each.end} +
                          (is_short ? in.fixed<int8_t>() : in.fixed<int32_t>()));
    }
    return targets;
}

// Few enough instructions for a short branch to reach any.
Data pick_code() {
    constexpr std::array<uint8_t, 5> kOpcodes{il::Nop, il::Return, il::FirstShortBranch + 1,
                                              il::FirstBranch + 2, il::Switch};
    constexpr std::array<uint32_t, 5> kSizes{1, 1, 2, 5, 13};
    std::vector<size_t> kinds(pick(1, 9));
    std::vector<uint32_t> starts{0};
    for (size_t& kind : kinds) {
        kind = pick(0, kOpcodes.size() - 1);
        starts.push_back(starts.back() + kSizes[kind]);
    }
    ByteWriter out;
    for (size_t index = 0; index < kinds.size(); ++index) {
        const auto distance = [&] { return starts[pick(0, kinds.size() - 1)] - starts[index + 1]; };
        out.fixed(kOpcodes[kinds[index]]);
        if (kinds[index] == 2) {
            out.fixed(static_cast<uint8_t>(distance()));
        } else if (kinds[index] == 3) {
            out.fixed(distance());
        } else if (kinds[index] == 4) {
            out.fixed(std::array{2U, distance(), distance()});
        }
    }
    return data_of(out.bytes());
}

TEST(HookedBody, KeepsEveryBranchOnItsInstructionAndHasOneReturn) {
    for_all([] {
        const Data code = pick_code();
        HookedBody hooked(kHooks);
        ASSERT_TRUE(hooked.rewrite({false, 8, 0, code, {}}));
        MethodBody body;
        ASSERT_TRUE(body.read(hooked.stored()));
        const auto before = instructions_of(code);
        const auto after = instructions_of(body.code);
        ASSERT_EQ(hooked.moves().size(), before.size());
        ASSERT_EQ(body.clauses.size(), 1U);
        const Clause& guard = body.clauses[0];
        // The first is mapped to the start of the hook, and itself follows the start of the guard.
        std::map<int64_t, int64_t> moved{{0, guard.try_offset + 1}};
        for (const MovedOffset& move : hooked.moves()) {
            moved.try_emplace(move.old_offset, move.new_offset);
        }
        for (const il::Instruction& old : before) {
            const auto now =
                std::ranges::find(after, moved.at(old.offset), &il::Instruction::offset);
            ASSERT_NE(now, after.end());
            EXPECT_LT(now->offset, guard.try_offset + guard.try_size);
            std::vector<int64_t> expected = targets_of(old);
            std::ranges::transform(expected, expected.begin(),
                                   [&](int64_t to) { return moved.at(to); });
            EXPECT_EQ(targets_of(*now), expected);
        }
        EXPECT_EQ(std::ranges::count(after, il::Return, &il::Instruction::opcode), 1);
        EXPECT_EQ(after.back().opcode, il::Return);
    });
}

TEST(HookedBody, HasAnUnchangedCopyOfAMethodThatEndsInACall) {
    const Data code{il::Nop, il::EndHandler, il::Call, 1, 0, 0, 6, il::Return};
    MethodBody original{false, 8, 0, code, {}};
    original.clauses.push({Clause::kFault, 0, 1, 1, 1, 0});
    HookedBody hooked(kHooks);
    MethodBody body;
    ASSERT_TRUE(hooked.rewrite(original) && body.read(hooked.stored()));
    EXPECT_EQ(data_of(body.code.last(code.size())), code);
    const auto copy = static_cast<uint32_t>(body.code.size() - code.size());
    ASSERT_EQ(body.clauses.size(), 3U);
    EXPECT_EQ(body.clauses[2].handler_offset, copy + 1);
    EXPECT_TRUE(std::ranges::is_sorted(hooked.moves(), {}, &MovedOffset::new_offset));
    EXPECT_EQ(hooked.moves().back().new_offset - copy, hooked.moves().back().old_offset);
}

TEST(HookedBody, RefusesDamagedCodeOrMakesWholeCodeOfIt) {
    for_all([] {
        const Data code = damaged(pick_code());
        HookedBody hooked(kHooks);
        MethodBody body;
        if (hooked.rewrite({false, 8, 0, code, {}})) {
            ASSERT_TRUE(body.read(hooked.stored()));
            EXPECT_GT(instructions_of(body.code).size(), instructions_of(code).size());
        }
    });
    const Data into_itself{il::FirstShortBranch, 0xFF};
    EXPECT_FALSE(HookedBody(kHooks).rewrite({false, 8, 0, into_itself, {}}));
}

TEST(Signatures, GiveTheReturnTypeAndTakeMoreLocals) {
    // instance List<int>& (string)
    const Data method{0x20, 1, 0x10, 0x15, 0x12, 0x49, 1, 0x08, 0x0E};
    const Bytes type = return_type_of(method).value_or(Bytes{});
    EXPECT_EQ(data_of(type), (Data{0x10, 0x15, 0x12, 0x49, 1, 0x08}));
    ByteWriter locals;
    EXPECT_EQ(add_locals(Data{0x07, 1, 0x08}, type, locals), 1);
    EXPECT_EQ(data_of(locals.bytes()),
              (Data{0x07, 3, 0x08, 0x0A, 0x10, 0x15, 0x12, 0x49, 1, 0x08}));
    EXPECT_EQ(data_of(clr::result_of_task(type.subspan(1))), (Data{0x08}));
    EXPECT_TRUE(clr::result_of_task(Data{0x12, 0x49}).empty());
    EXPECT_TRUE(return_type_of(kVoidFromLong).value_or(method).empty());
    EXPECT_FALSE(return_type_of(Bytes(method).first(6)));
}

TEST(Latency, EachTimeIsInItsBucketAndBucketsAreNarrow) {
    for_all([] {
        const Nanos time = pick_bits() % (3600 * kSecond);
        const size_t bucket = latency_bucket(time);
        const Nanos start = latency_bucket_start(bucket);
        const Nanos end = latency_bucket_start(bucket + 1);
        EXPECT_TRUE(start <= time && time < end);
        EXPECT_LE(end - start, std::max<Nanos>(start / 8, 1));
    });
}

struct Sums {
    uint64_t calls = 0;
    Nanos self = 0;
    Nanos total = 0;

    bool operator==(const Sums&) const = default;
};

// Makes random calls, and keeps the right sums in the plain way.
class CallModel {
public:
    void call(size_t depth) {
        ASSERT_TRUE(calls_);
        const auto hook = pick<uint32_t>(0, 2);
        const Nanos start = now_;
        const uint32_t ticket = calls_->enter(hook, now_, 1000 - depth);
        ++expected_[hook].calls;
        ++running_[hook];
        work(hook);
        for (size_t count = depth < 4 ? pick(0, 2) : 0; count > 0; --count) {
            call(depth + 1);
            work(hook);
        }
        calls_->leave(ticket, now_);
        expected_[hook].total += --running_[hook] == 0 ? now_ - start : 0;
        if (pick_flag()) {
            read();
        }
    }

    void check() {
        read();
        EXPECT_TRUE(found_ == expected_);
    }

private:
    void work(uint32_t hook) {
        const Nanos time = pick(0, 50);
        now_ += time;
        expected_[hook].self += time;
    }

    void read() {
        ByteWriter paths;
        calls_->write_paths(paths);
        for (ByteReader in(paths.bytes()); !in.at_end();) {
            const std::array row{in.varint(), in.varint(), in.varint(), in.varint(), in.varint()};
            found_[row[2]].calls += row[3];
            found_[row[2]].self += row[4];
        }
        ByteWriter times;
        calls_->write_times(times);
        for (ByteReader in(times.bytes()); !in.at_end();) {
            const std::array row{in.varint(), in.varint(), in.varint(), in.varint(), in.varint()};
            found_[row[0]].total += row[1];
            for (uint64_t count = 2 * row[4]; count > 0; --count) {
                in.varint();
            }
        }
    }

    Pages<agent::ThreadCalls> calls_;
    Nanos now_ = 1;
    std::array<uint32_t, 3> running_{};
    std::map<uint64_t, Sums> expected_;
    std::map<uint64_t, Sums> found_;
};

TEST(ThreadCalls, SumsAgreeWithAModelWheneverTheyAreRead) {
    for_all([] {
        CallModel model;
        model.call(0);
        model.call(0);
        model.check();
    });
}

// A request runs on another thread, and says whether it came before the activity had ended.
template <class Request, class End> bool overtakes(const Request& request, const End& end) {
    std::atomic<bool> has_ended{false};
    bool early = true;
    std::thread requester([&] { EXPECT_TRUE(request([&] { early = !has_ended; })); });
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    has_ended = true;
    end();
    requester.join();
    return early;
}

TEST(Guards, ARequestWaitsForAnUnloadUntilItsSuspension) {
    agent::UnloadGuard guard;
    guard.unload_starts();
    guard.runtime_suspends();
    guard.unload_finishes();
    EXPECT_FALSE(overtakes([&](const auto& work) { return guard.between_unloads(work); },
                           [&] { guard.runtime_suspends(); }));
}

TEST(Guards, ARequestWaitsForNestedCompilations) {
    agent::CompileGuard guard;
    guard.compilation_starts();
    guard.compilation_starts();
    guard.compilation_ends();
    EXPECT_FALSE(overtakes([&](const auto& work) { return guard.between_compilations(work); },
                           [&] { guard.compilation_ends(); }));
}

TEST(Patterns, MatchMethodsFromAnyDotAndThreadsByTheirCutNames) {
    Patterns patterns;
    patterns.add("Cart.Ad?");
    patterns.add("the event loop of the shop");
    EXPECT_TRUE(patterns.match_dotted("Shop.Cart.Add"));
    EXPECT_FALSE(patterns.match_dotted("Shop.BigCart.Add"));
    EXPECT_FALSE(patterns.match_dotted("Shop.Cart.AddAll"));
    EXPECT_TRUE(patterns.match_thread(1, "the event loop "));
    EXPECT_FALSE(patterns.match_thread(1, "the event"));
}

} // namespace
} // namespace clrscope::test
