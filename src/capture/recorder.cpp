#include "capture/recorder.h"

#include "base/system.h"
#include "clr/versions.h"
#include "os/mappings.h"
#include "os/sockets.h"
#include "support/error.h"
#include "support/messages.h"
#include "support/text.h"
#include "target/attach.h"
#include "target/discovery.h"
#include "target/libraries.h"
#include "wire/collector.h"

namespace clrscope::capture {
namespace {

// With the agent's own delays, a recorder that is killed loses less than a second.
constexpr Nanos kFlushInterval = 400 * kMillisecond;
constexpr Nanos kStopLimit = 3 * kSecond;
// An agent that samples sends its status more often.
constexpr Nanos kLongSilence = kSecond;

} // namespace

Recorder::Recorder(const std::string& path, Sampling sampling, bool launched,
                   std::vector<std::string> symbol_folders)
    : file_(path), sampling_(std::move(sampling)),
      settings_{read_clock(CLOCK_REALTIME),
                sampling_.rate,
                launched,
                sampling_.metrics(),
                sampling_.watched,
                sampling_.stall_threshold,
                sampling_.has(wire::kContexts),
                sampling_.has(wire::kRequests),
                sampling_.has(wire::kContexts | wire::kRequests),
                sampling_.tests},
      symbols_({std::move(symbol_folders), ""}) {
    if (kIsWindows && sampling_.has(wire::kNativeMemory)) {
        fail("--nativemem does not work on Windows. Record without it.");
    }
}

void Recorder::add_agent(Fd socket) {
    const auto peer = os::peer_of_socket(socket);
    if (auto target = peer ? os::Process::find(peer->pid) : std::nullopt) {
        add_agent(std::move(socket), *target);
    }
}

void Recorder::add_agent(Fd socket, const os::Process& target, profile::Labels labels) {
    agents_.emplace_back(std::move(socket), target).labels = std::move(labels);
}

void Recorder::poll(std::span<os::Waitable> others, Nanos deadline) {
    std::vector<os::Waitable> watched(others.begin(), others.end());
    for (const Agent& agent : agents_) {
        watched.push_back({agent.link.socket().get()});
    }
    const Nanos due = builder_ && has_unflushed_ ? std::min(deadline, flush_due_) : deadline;
    os::wait_for_any(watched, kIsWindows ? std::min(due, monotonic_now() + kLongSilence) : due);
    std::copy_n(watched.begin(), others.size(), others.begin());

    size_t index = others.size();
    for (auto agent = agents_.begin(); agent != agents_.end();) {
        agent = !watched[index++].is_ready || serve(*agent) ? std::next(agent) : drop(agent);
    }
    for (Agent& agent : agents_) {
        if (elapsed(agent.heard_at, monotonic_now()) > kLongSilence) {
            os::resume_last_thread(agent.target);
            agent.heard_at = monotonic_now();
        }
    }
    if (has_unflushed_ && monotonic_now() >= flush_due_) {
        flush();
    }
}

void Recorder::flush() {
    if (builder_) {
        flush_due_ = monotonic_now() + kFlushInterval;
        has_unflushed_ = false;
        builder_->writer().flush();
        if (tally_.stacks != 0) {
            file_.publish();
        }
    }
}

bool Recorder::catch_up() {
    constexpr Nanos kPatience = 60 * kSecond;
    for (Agent& agent : agents_) {
        agent.owes_flush = true;
        agent.link.send(wire::Type::Flush);
    }
    const size_t asked = agents_.size();
    const auto is_owed = [&] { return std::ranges::any_of(agents_, &Agent::owes_flush); };
    for (const Nanos deadline = monotonic_now() + kPatience;
         is_owed() && monotonic_now() < deadline;) {
        poll({}, deadline);
    }
    flush();
    if (builder_) {
        file_.publish();
    }
    return !is_owed() && agents_.size() == asked;
}

std::vector<profile::Wait> Recorder::open_waits() const {
    std::vector<profile::Wait> waits;
    for (const Agent& agent : agents_) {
        if (agent.recorder) {
            std::ranges::copy(agent.recorder->open_waits(), std::back_inserter(waits));
        }
    }
    return waits;
}

std::list<Recorder::Agent>::iterator Recorder::drop(std::list<Agent>::iterator agent) {
    if (auto& recorder = agent->recorder) {
        recorder->finish();
    }
    return agents_.erase(agent);
}

bool Recorder::serve(Agent& agent) {
    has_unflushed_ = true;
    agent.heard_at = monotonic_now();
    agent.link.receive();
    while (const auto message = agent.link.next_message()) {
        ByteReader fields(message->fields);
        if (!handle(agent, message->type, fields)) {
            return false;
        }
        if (!fields.ok()) {
            problems_.push_back(
                fmt::format("the agent in process {} sent a message that makes no sense, "
                            "so its recording ends here. Restart it to load a new agent.",
                            agent.target.pid));
            return false;
        }
    }
    return agent.link.is_open();
}

bool Recorder::handle(Agent& agent, wire::Type type, ByteReader& fields) {
    if (type == wire::Type::Hello) {
        try {
            on_hello(agent, fields);
        } catch (const Error& error) {
            problems_.emplace_back(error.what());
            return false;
        }
    } else if (type == wire::Type::Refused) {
        const std::string_view reason = fields.text();
        problems_.push_back(fmt::format("process {} cannot be recorded now: {}. {}.",
                                        agent.target.pid, reason,
                                        fields.at_end() ? "Try again later" : fields.text()));
    } else if (type == wire::Type::Started) {
        on_started(agent, fields);
    } else if (type == wire::Type::Flushed && agent.recorder) {
        agent.recorder->close_operations();
        agent.owes_flush = false;
    } else if (agent.recorder) {
        agent.recorder->handle(type, fields);
    } else {
        agent.early.emplace_back(type, text_of(fields.take(fields.remaining())));
    }
    return type != wire::Type::Refused && type != wire::Type::Stopped;
}

void Recorder::on_hello(Agent& agent, ByteReader& fields) const {
    if (!target::take_greeting(fields)) {
        fail("{} is of another release than this clrscope. Build or install clrscope again.",
             target::find_agent_library());
    }
    const uint64_t features = fields.varint();
    const std::array version{fields.varint(), fields.varint(), fields.varint()};
    agent.runtime = fmt::format("{}.{}.{}", version[0], version[1], version[2]);
    if (features == 0) {
        target::reject_runtime(agent.target.pid, agent.runtime);
    }
    if (sampling_.has(wire::kAlloc | wire::kAllocExact | wire::kGc) &&
        os::has_mapped(agent.target, wire::gc::kLibrary)) {
        fail("process {} was started by gc-run, whose GC does not report allocations or the "
             "details of garbage collections. Record --cpu, --wall, --locks or --exceptions, or "
             "start it without gc-run.",
             agent.target.pid);
    }
    if (sampling_.has(wire::kNativeMemory) && target::is_on_musl(agent.target)) {
        fail("process {} runs on musl, which keeps no account of malloc. Record without "
             "--nativemem.",
             agent.target.pid);
    }
    const bool has_main_slot = fields.varint() != 0;
    const std::string library(fields.text());
    if (sampling_.has(wire::kCalls) && !has_main_slot &&
        (settings_.launched || !target::take_main_slot(agent.target, library))) {
        target::reject_taken_main_slot(agent.target.pid);
    }
    // Without the slot, the agent records what it can, and tells what it cannot.
    if (!sampling_.has(wire::kCalls) && !has_main_slot && !settings_.launched &&
        ((sampling_.has(wire::kIo) && target::may_use_probed_client(agent.target, agent.root)) ||
         (sampling_.has(wire::kAwaits) &&
          clr::nearest_version(version[0]).suspends_async_methods))) {
        target::take_main_slot(agent.target, library);
    }
    ByteWriter start;
    sampling_.write_start_message(start);
    agent.link.send(start);
}

void Recorder::on_started(Agent& agent, ByteReader& fields) {
    if (!builder_) {
        // The time that an attach takes is no part of the recording.
        const Nanos start =
            settings_.launched ? origin_ : start_by_own_clock(ByteReader(fields).varint());
        settings_.unix_start += start - origin_;
        origin_ = start;
        builder_.emplace(file_.begin(), file_.path(), settings_);
    }
    profile::Process process;
    process.pid = static_cast<uint32_t>(agent.target.pid);
    process.arguments = agent.target.arguments;
    process.runtime = agent.runtime;
    process.labels = agent.labels;
    if (!process.labels.empty()) {
        process.labels.emplace(profile::label::kRuntime, agent.runtime);
    }
    agent.recorder.emplace(
        ProcessRecorder::Shared{&*builder_, &symbols_, &tally_, &sampling_, origin_}, agent.target,
        std::move(agent.root), std::move(process), fields);
    for (const auto& [type, bytes] : std::exchange(agent.early, {})) {
        ByteReader earlier(bytes_of(bytes));
        agent.recorder->handle(type, earlier);
    }
    ++process_count_;
}

std::vector<os::Process> Recorder::targets() const {
    std::vector<os::Process> all;
    for (const Agent& agent : agents_) {
        if (agent.recorder) {
            all.push_back(agent.target);
        }
    }
    return all;
}

void Recorder::release_throws(
    const std::function<void(const os::Process&, const HeldThrow&)>& look) {
    const DeferredMessages quiet;
    for (Agent& agent : agents_) {
        auto& recorder = agent.recorder;
        for (HeldThrow& held : recorder ? recorder->take_held_throws() : std::vector<HeldThrow>()) {
            held.time += origin_;
            look(agent.target, held);
            agent.link.send(wire::Type::Release, held.ticket);
        }
    }
}

void Recorder::finish() {
    for (Agent& agent : agents_) {
        agent.link.send(wire::Type::Stop);
    }
    const Nanos deadline = monotonic_now() + kStopLimit;
    while (has_agents() && monotonic_now() < deadline) {
        poll({}, deadline);
    }
    while (has_agents()) {
        note("process {} did not answer in time, so its last samples are missing",
             agents_.front().target.pid);
        drop(agents_.begin());
    }
    if (kIsWindows && builder_ && sampling_.has(wire::kIo)) {
        print_note(
            "file operations are not recorded on Windows; --wall shows the time that they take");
    }
    if (builder_) {
        builder_->writer().finish(read_clock(CLOCK_PROCESS_CPUTIME_ID));
    }
}

} // namespace clrscope::capture
