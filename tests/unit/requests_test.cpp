#include "fixtures.h"

#include "agent/linux/anonymous_run.h"
#include "agent/signal/heap_window.h"
#include "base/page_size.h"
#include "clr/bcl/await_kinds.h"
#include "formats/recording_reader.h"
#include "formats/recording_writer.h"
#include "profile/endpoints.h"
#include "profile/merging.h"

#include <thread>

namespace clrscope::test {
namespace {

using namespace profile;
using agent::HeapWindow;

class Mapping {
public:
    Mapping(size_t size, int flags, int file)
        : size_(size), start_(mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, file, 0)) {}
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping() { munmap(start_, size_); }

    Address at(size_t offset) const { return address_of(start_) + offset; }

private:
    size_t size_;
    void* start_;
};

// Pages in which each word holds its own address.
struct WindowOnPages {
    static constexpr size_t kPages = 4;

    WindowOnPages() {
        for (Address word = pages.at(0); word < pages.at(kPages * page_size());
             word += sizeof word) {
            *pointer_to<Address>(word) = word;
        }
    }
    void set_open(size_t page, bool is_open) const {
        mprotect(pointer_to(pages.at(page * page_size())), page_size(),
                 is_open ? PROT_READ : PROT_NONE);
    }

    MemoryFile file{Data(HeapWindow::kSize)};
    Mapping copy{HeapWindow::kSize, MAP_SHARED, file.fd()};
    Mapping pages{kPages * page_size(), MAP_PRIVATE | MAP_ANONYMOUS, -1};
    HeapWindow window{{file.fd(), 0, pointer_to<uint8_t>(copy.at(0))}};
};

TEST(HeapWindow, ReadsWhatIsOpenAndGivesZeroForTheRest) {
    for_all([] {
        WindowOnPages own;
        std::array<bool, WindowOnPages::kPages> is_open{};
        for (size_t page = 0; page < is_open.size(); ++page) {
            own.set_open(page, is_open[page] = pick_flag());
        }
        std::vector<iovec> parts;
        std::vector<Address> truth;
        for (size_t count = pick(1, HeapWindow::kMostAtOnce); count > 0; --count) {
            const size_t offset = pick(0, is_open.size() * page_size() / 8 - 1) * 8;
            truth.push_back(is_open[offset / page_size()] ? own.pages.at(offset) : 0);
            parts.push_back({pointer_to(own.pages.at(offset)), 8});
            EXPECT_EQ(own.window.get(own.pages.at(offset)), truth.back());
        }
        own.window.read_words(parts);
        EXPECT_TRUE(std::ranges::equal(parts, truth, {}, &iovec::iov_len));
        EXPECT_EQ(own.window.get(pick_bits() | (uint64_t{1} << 62U)), 0);
    });
}

TEST(HeapWindow, ExpectingChangesNothingThatIsRead) {
    for_all([] {
        WindowOnPages own;
        const size_t closed = pick(0, WindowOnPages::kPages - 2);
        own.set_open(closed, false);
        for (size_t round = 0; round < 12; ++round) {
            std::array<Address, 3> places{};
            std::ranges::generate(places,
                                  [&] { return own.pages.at(pick(0, 3 * page_size() / 8) * 8); });
            own.window.expect_run(places[0] - pick(0, 1) * (places[0] % 256));
            own.window.expect(places);
            for (const Address place : places) {
                const Address word = place + pick(0, 50) * 8;
                EXPECT_EQ(own.window.get(word),
                          (word - own.pages.at(0)) / page_size() != closed ? word : 0);
            }
        }
    });
}

TEST(AnonymousRun, GoesOnOverMappingsThatMergeWhileTheyAreListed) {
    const MemoryFile maps(bytes_of("1000-2000 r--p 0 08:01 7 /lib/one.so\n"
                                   "2000-3000 rw-p 0 00:00 0\n3000-4000 ---p 0 00:00 0\n"
                                   "3000-6000 ---p 0 00:00 0\n6000-7000 rw-p 0 00:00 0\n"
                                   "8000-9000 rw-p 0 00:00 0\n"));
    for (const Address inside : {0x2000U, 0x3800U, 0x6800U}) {
        const clr::CodeRange run = agent::anonymous_run_around(inside, maps.path().c_str());
        EXPECT_EQ(std::pair(run.start, run.size), (std::pair<Address, uint64_t>(0x2000, 0x5000)));
    }
}

TEST(HeapWindow, SurvivesPagesThatAreClosedMeanwhile) {
    WindowOnPages own;
    const std::jthread closer([&](const std::stop_token& stop) {
        for (size_t turn = 0; !stop.stop_requested(); ++turn) {
            own.set_open(0, turn % 2 == 0);
        }
    });
    const Address word = own.pages.at(page_size() - 8);
    for (std::array<size_t, 2> seen{}; std::ranges::min(seen) < 1000;) {
        own.window.forget();
        const Address value = own.window.get(word);
        ASSERT_TRUE(value == 0 || value == word);
        ++seen[value == 0 ? 0 : 1];
    }
}

Profile pick_profile_with_requests() {
    Profile made = pick_profile();
    made.settings = {0, 0, false, {"cpu"}, {}, 0, true, true};
    made.samples.erase("wall");
    made.texts.add("GET /a");
    made.texts.add("GET /b");
    for (size_t count = pick(1, 6); count > 0; --count) {
        made.requests.add({ProcessId{}, pick_id(made.texts), pick_bits(), pick_bits(), pick_flag(),
                           pick(0, 100), pick(0, 100)});
    }
    const size_t plain = made.stacks.size();
    for (size_t count = pick(1, 12); count > 0; --count) {
        made.add_variant(made.stacks[pick<StackId>(1, plain - 1)],
                         {pick<StackId>(0, plain - 1), pick_id(made.requests), pick(1, 3)});
    }
    made.samples["cpu"] = {pick_samples(made, false)};
    return made;
}

// By the names of the frames.
std::map<std::vector<std::string>, uint64_t> shown(const Analysis& analysis) {
    std::map<std::vector<std::string>, uint64_t> weights;
    analysis.selection.by_stack.for_each([&](StackId stack, const Weight& weight) {
        std::vector<std::string> names;
        for (const Frame& frame : frames_of(analysis.profile, stack)) {
            names.push_back(analysis.name_of(frame.function));
        }
        weights[names] += weight.total;
    });
    std::erase_if(weights, [](const auto& entry) { return entry.second == 0; });
    return weights;
}

TEST(Requests, SurviveTheFile) {
    for_all([] {
        const Profile made = pick_profile_with_requests();
        const MemoryFile file;
        formats::write_recording(file.fd(), file.path(), made);
        EXPECT_TRUE(formats::read_recording(file.path()) == made);
    });
}

TEST(Requests, AFilterKeepsTheirSamplesUnderTheirEndpoint) {
    for_all([] {
        Profile made = pick_profile_with_requests();
        Filter filter;
        filter.endpoint = made.texts[made.requests[pick_id(made.requests, 1)].endpoint];
        filter.is_physical = pick_flag();
        std::map<std::vector<std::string>, uint64_t> truth;
        for (const Sample& sample : samples_of(made, "cpu")) {
            const Context context = made.context_of(sample.stack);
            if (context.request == RequestId::None ||
                made.texts[made.requests[context.request].endpoint] != filter.endpoint) {
                continue;
            }
            std::vector<std::string> names(filter.is_physical ? 0 : 1,
                                           "[endpoint] " + filter.endpoint);
            const bool differs = !filter.is_physical && context.logical != StackId::Empty;
            for (const Frame& frame : frames_of(made, differs ? context.logical : sample.stack)) {
                names.push_back(made.functions[frame.function].name);
            }
            truth[names] += sample.weight;
        }
        if (pick_flag()) {
            merge_equal_stacks(made);
        }
        EXPECT_EQ(shown(Analysis(made, filter)), truth);
    });
}

TEST(Requests, TheSlowestAndTheRestAreAllThatWereTimed) {
    for_all([] {
        const Profile made = pick_profile_with_requests();
        const Analysis all(made, {});
        for (const Endpoint& endpoint : endpoints(all)) {
            Filter filter;
            filter.endpoint = endpoint.name;
            for (const auto& [speed, group] : {std::pair(Filter::Speed::Slowest, &endpoint.slowest),
                                               {Filter::Speed::Rest, &endpoint.rest}}) {
                filter.speed = speed;
                EXPECT_EQ(Analysis(made, filter).total(),
                          group->by_metric.contains("cpu") ? group->by_metric.at("cpu").total : 0);
            }
            EXPECT_EQ(endpoint.slowest.count, std::min<uint64_t>(endpoint.count(), 1));
            EXPECT_GE(endpoint.slowest.each(endpoint.slowest.duration),
                      endpoint.rest.each(endpoint.rest.duration));
        }
    });
}

TEST(AwaitKinds, AClientOutweighsWhatItWaitsFor) {
    const auto kind = [](std::string_view awaited, const std::vector<std::string_view>& chain) {
        return clr::bcl::await_kind(awaited, chain);
    };
    constexpr std::string_view kSocket = "System.Net.Sockets.Socket.AwaitableSocketAsyncEventArgs";
    EXPECT_EQ(kind(kSocket, {"Shop.Read"}), "socket");
    EXPECT_EQ(kind(kSocket, {"System.Net.Http.HttpConnection.FillAsync", "Shop.Get"}), "HTTP");
    EXPECT_EQ(
        kind(kSocket, {"System.Net.Http.HttpClient.Send", "Microsoft.Azure.Cosmos.Container.Read"}),
        "database");
    EXPECT_EQ(kind("System.Threading.Tasks.Task<StackExchange.Redis.RedisValue>", {"Shop.Get"}),
              "database");
    EXPECT_EQ(kind("System.Threading.Tasks.Task<int>", {"Shop.Get"}), "task");
    EXPECT_EQ(kind("", {"Shop.Yield"}), "other");
}

} // namespace
} // namespace clrscope::test
