#include "jobs/gc_run.h"

#include "clr/versions.h"
#include "jobs/dumps.h"
#include "jobs/recording.h"
#include "os/child.h"
#include "os/mappings.h"
#include "os/waiting.h"
#include "profile/process_names.h"
#include "reports/collector_run.h"
#include "support/messages.h"
#include "support/text.h"

#include <filesystem>

namespace clrscope::jobs {
namespace {

using wire::gc::News;

// The process waits in the thread that has the news.
process::Dump look_at(const target::CollectorNews& news) {
    inspect::DumpQuery query{reports::has_guilty_stack(news.message) ? inspect::Subject::Threads
                                                                     : inspect::Subject::Modules};
    query.types.push_back(news.message.object.type);
    for (const wire::gc::Finalized& each : news.message.finalized) {
        query.types.push_back(each.type);
    }
    std::erase(query.types, 0);
    try {
        DumpSource source;
        source.target = std::to_string(news.sender.pid);
        return read_dump(source, query);
    } catch (const Error& error) {
        note("what follows lacks its names and its stack: {}", error.what());
        return {};
    }
}

class Session {
public:
    void take_all(const os::Listener& listener) {
        while (os::wait_readable(listener.fd(), 0)) {
            Fd socket = listener.accept();
            // Without a free descriptor it would be there for ever.
            if (!socket && errno == EMFILE) {
                return;
            }
            if (auto news = target::take_news(std::move(socket))) {
                take(std::move(*news));
            }
        }
    }

    std::vector<reports::CollectedProcess> processes;

private:
    // The process waits until the socket is closed, so nothing is written before that.
    void take(target::CollectorNews news) {
        const wire::gc::Message& message = news.message;
        if (message.news == News::Started && news.counts) {
            processes.push_back({static_cast<uint32_t>(news.sender.pid),
                                 profile::program_name(news.sender.arguments), news.counts});
        }
        const auto sender = std::ranges::find(processes.rbegin(), processes.rend(), news.sender.pid,
                                              &reports::CollectedProcess::pid);
        if (message.news == News::Started || sender == processes.rend()) {
            return;
        }
        sender->last_news = message.news;
        if (message.news == News::UnknownRuntime || message.news == News::NoAddresses) {
            const std::filesystem::path runtime =
                os::mapping_of(news.sender, runtime::kRuntimeLibrary).path;
            news.socket.reset();
            print_note(reports::refusal_text(*sender, message, runtime.parent_path().string()));
            return;
        }
        const process::Dump dump = [&] {
            const DeferredMessages quiet;
            const Fd held = std::move(news.socket);
            return look_at(news);
        }();
        formats::Output out(STDERR_FILENO);
        reports::write_memory_bug(out, *sender, message, dump);
        out.flush();
    }
};

} // namespace

int gc_run(const target::CollectorChoice& choice, const std::vector<std::string>& command) {
    const os::Signals signals(os::Signals::ForChild);
    const os::Listener listener;
    os::Child child(command, target::collector_variables(choice, listener), signals);
    Session session;
    try {
        while (child.is_running()) {
            std::array<os::Waitable, 2> events{{{signals.fd()}, {listener.fd().get()}}};
            os::wait_for_any(events);
            session.take_all(listener);
            child.handle_signals();
        }
        session.take_all(listener);
    } catch (const std::exception& error) {
        note("{} The program runs on.", error.what());
        child.wait();
        return kOwnFailure;
    }
    for (const std::string& line : reports::collector_summary(session.processes, choice.mode)) {
        print_note(line);
    }
    if (session.processes.empty()) {
        note("'{}' started no .NET process that loaded clrscope's GC. It needs {}, not NativeAOT, "
             "and the environment passed down to it.",
             command[0], clr::supported_versions().view());
    }
    const bool has_all =
        !session.processes.empty() &&
        std::ranges::all_of(session.processes, &reports::CollectedProcess::has_loaded);
    return child.status() == 0 && !has_all ? kOwnFailure : child.status();
}

} // namespace clrscope::jobs
