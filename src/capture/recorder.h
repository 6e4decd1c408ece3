#pragma once

#include "capture/process_recorder.h"
#include "capture/recording_file.h"
#include "target/link.h"

#include "os/waiting.h"

#include <list>

namespace clrscope::capture {

// Drains any number of agents into one recording.
class Recorder {
public:
    Recorder(const std::string& path, Sampling sampling, bool launched,
             std::vector<std::string> symbol_folders);

    void add_agent(Fd socket);
    void add_agent(Fd socket, const os::Process& target, profile::Labels labels = {});
    // Works until the deadline, or until something has happened to an agent or to `others`.
    void poll(std::span<os::Waitable> others, Nanos deadline);
    // Puts all that has come so far into the file.
    void flush();
    // Likewise all that the agents have so far. Operations that are under way end there. False if
    // an agent does not answer.
    bool catch_up();
    // Stops the agents, takes their last samples, and closes the recording.
    void finish();

    RecordingFile& file() { return file_; }
    bool has_agents() const { return !agents_.empty(); }
    size_t process_count() const { return process_count_; }
    const Tally& tally() const { return tally_; }
    // Why agents were given up, since the last call.
    std::vector<std::string> take_problems() { return std::exchange(problems_, {}); }
    // The processes that are being recorded.
    std::vector<os::Process> targets() const;
    // The file has a wait only once it has ended.
    std::vector<profile::Wait> open_waits() const;
    // Each thread goes on once `look` has returned.
    void release_throws(const std::function<void(const os::Process&, const HeldThrow&)>& look);

private:
    struct Agent {
        Agent(Fd socket, os::Process found)
            : link(std::move(socket)), target(std::move(found)), root(target.root()) {}

        target::Link link;
        os::Process target;
        os::FileRoot root; // opened at once, while the process is surely there
        std::string runtime;
        bool owes_flush = false;
        Nanos heard_at = monotonic_now();
        profile::Labels labels;
        std::optional<ProcessRecorder> recorder;
        // What the agent has described while it prepared. It does not do so again.
        std::vector<std::pair<wire::Type, std::string>> early;
    };

    // False when the agent is done.
    bool serve(Agent& agent);
    std::list<Agent>::iterator drop(std::list<Agent>::iterator agent);
    bool handle(Agent& agent, wire::Type type, ByteReader& fields);
    void on_hello(Agent& agent, ByteReader& fields) const;
    void on_started(Agent& agent, ByteReader& fields);

    RecordingFile file_;
    Sampling sampling_;
    profile::Settings settings_;
    Nanos origin_ = monotonic_now();
    Nanos flush_due_ = 0;
    bool has_unflushed_ = false;
    symbols::SymbolStore symbols_;
    std::optional<RecordingBuilder> builder_;
    std::list<Agent> agents_;
    std::vector<std::string> problems_;
    size_t process_count_ = 0;
    Tally tally_;
};

} // namespace clrscope::capture
