#include "jobs/top.h"

#include "capture/counter_choice.h"
#include "jobs/live_recording.h"
#include "os/descriptors.h"
#include "os/screen.h"
#include "os/signals.h"
#include "profile/vitals.h"
#include "reports/top_report.h"
#include "support/environment.h"
#include "target/discovery.h"

namespace clrscope::jobs {
namespace {

using namespace profile;

// By then the agent has sent all that happened.
constexpr Nanos kLag = 300 * kMillisecond;
constexpr Nanos kInventoryLimit = 2 * kSecond;
// The tables of names and stacks only grow, so past these the recording starts anew.
constexpr uint64_t kLargestRecording = 32 << 20;
constexpr size_t kMostTableRows = 300'000;
constexpr size_t kRowsInAStream = 10;

constexpr uint64_t kFeatures = wire::kCpu | wire::kAlloc | wire::kGc | wire::kLocks |
                               wire::kExceptions | wire::kThreadPool | wire::kInventory;

constexpr uint64_t kServiceFeatures = wire::kContexts | wire::kRequests | wire::kIo;

void draw(const std::vector<std::string>& lines) {
    formats::Output out;
    for (size_t row = 0; row < os::Screen::height(); ++row) {
        out.print("\x1b[{};1H\x1b[K{}", row + 1, row < lines.size() ? lines[row] : "");
    }
    out.flush();
}

const Process& only_process(const Profile& profile) {
    return *profile.processes.begin();
}

uint64_t lost_of(const Process& process) {
    return process.totals.lost_samples + process.tracking.lost_objects +
           process.tracking.lost_events;
}

class Top {
public:
    explicit Top(const TopRequest& request)
        : request_(&request), target_(target::choose_target(request.process)),
          end_(request.duration ? began_ + *request.duration : UINT64_MAX) {}

    // False if the process has ended.
    bool run() {
        while (goes_on_) {
            show(take_inventory());
        }
        return is_alive_;
    }

private:
    // With no event on, so that it shows what others have turned on.
    Inventory take_inventory() {
        capture::Sampling sampling;
        sampling.only = wire::kInventory;
        LiveRecording live(target_, {sampling, "", {}});
        const Nanos deadline = monotonic_now() + kInventoryLimit;
        while (goes_on_ && monotonic_now() < deadline &&
               only_process(live.read()).inventory.sources.empty()) {
            wait(live, monotonic_now() + 20 * kMillisecond);
        }
        live.finish();
        return only_process(live.read()).inventory;
    }

    capture::CounterChoice counters_of(const Inventory& inventory) const {
        return request_->no_counters ? capture::CounterChoice{}
                                     : capture::choose_counters(inventory, request_->counters);
    }

    // Until the recording has to start anew.
    void show(const Inventory& before) {
        if (!goes_on_) {
            return;
        }
        const capture::CounterChoice counters = counters_of(before);
        capture::Sampling sampling;
        sampling.only = kFeatures | (counters.providers.empty() ? 0 : wire::kEvents) |
                        (request_->no_io ? 0 : kServiceFeatures);
        sampling.providers = counters.providers;
        LiveRecording live(target_, {sampling, "", {}});
        Process last = only_process(live.read());
        last.totals.end = std::max(last.totals.end, last.start);
        Nanos from = last.start;
        for (Nanos due = monotonic_now() + kLag + request_->interval; wait(live, due);
             due = std::max(due, monotonic_now() - request_->interval / 2) + request_->interval) {
            Profile& profile = live.read();
            const Process& process = only_process(profile);
            const Nanos to = elapsed(kLag, process.totals.end);
            if (to <= from || process.totals.end == last.totals.end) {
                print_lines({"The process is stopped, or its agent does not answer."});
                continue;
            }
            const Analysis analysis(profile, {std::string(kCpuMetric), "*", "", from, to});
            print({&analysis, monotonic_now() - began_,
                   to_seconds(process.totals.kernel_cpu - last.totals.kernel_cpu) /
                       to_seconds(process.totals.end - last.totals.end),
                   target_.resident_size(), lost_of(process) - lost_of(last), &before,
                   counters.names});
            last = process;
            forget_before(profile, from = to);
            if (live.size() > kLargestRecording ||
                profile.stacks.size() + profile.texts.size() > kMostTableRows ||
                has_news(counters, process.inventory)) {
                break;
            }
        }
        live.finish();
    }

    bool has_news(const capture::CounterChoice& known, const Inventory& inventory) const {
        return std::ranges::any_of(counters_of(inventory).names, [&](const std::string& name) {
            return std::ranges::count(known.names, name) == 0;
        });
    }

    // False when it is time to stop.
    bool wait(LiveRecording& live, Nanos until) {
        while (goes_on_ && monotonic_now() < until) {
            // A pipe whose reader has gone says so without being asked.
            std::array<os::Waitable, 3> events{
                {{signals_.fd()}, {screen_ ? screen_->keys() : -1}, {STDOUT_FILENO, false}}};
            live.recorder().poll(events, std::min(until, end_));
            is_alive_ = live.recorder().has_agents();
            const bool quits = is_signalled() || events[2].is_ready ||
                               (screen_ && events[1].is_ready && screen_->read_key_to_quit());
            goes_on_ = is_alive_ && monotonic_now() < end_ && !quits;
        }
        return goes_on_;
    }

    bool is_signalled() {
        const auto signal = signals_.take();
        if (signal && signal->asks_to_suspend) {
            screen_.reset();
            os::suspend_own_process();
            return false;
        }
        return signal.has_value();
    }

    void print(const reports::TopFrame& frame) {
        const size_t fitting = has_screen_ ? os::Screen::height() : kRowsInAStream;
        const size_t rows = request_->rows != 0 ? request_->rows : fitting;
        if (request_->json) {
            formats::Output out;
            reports::write_top_json(frame, rows, out);
            out.flush();
        } else {
            print_lines(reports::top_lines(frame, rows, has_screen_ ? fitting : SIZE_MAX));
        }
    }

    void print_lines(const std::vector<std::string>& lines) {
        if (has_screen_) {
            if (!screen_) {
                screen_.emplace();
            }
            draw(lines);
            return;
        }
        formats::Output out(request_->json ? STDERR_FILENO : STDOUT_FILENO);
        for (const std::string& line : lines) {
            out.print("{}\n", line);
        }
        out.write("\n");
        out.flush();
    }

    static bool is_terminal() {
        return isatty(STDOUT_FILENO) != 0 && own_variable("TERM").value_or("dumb") != "dumb";
    }

    const TopRequest* request_;
    os::Process target_;
    os::Signals signals_{os::Signals::EndingOrSuspending};
    bool has_screen_ = !request_->plain && !request_->json && is_terminal();
    std::optional<os::Screen> screen_;
    Nanos began_ = monotonic_now();
    Nanos end_;
    bool goes_on_ = true;
    bool is_alive_ = true;
};

} // namespace

void top(const TopRequest& request) {
    os::raise_descriptor_limit();
    if (!Top(request).run()) {
        note("the process has ended");
    }
}

} // namespace clrscope::jobs
