#include "cli/commands.h"
#include "cli/quantities.h"
#include "profile/request_choice.h"
#include "support/error.h"
#include "wire/protocol.h"

namespace clrscope::cli {
namespace {

Nanos checked_threshold(Nanos time) {
    if (time < 5 * kMillisecond) {
        throw UsageError("--stall-threshold must be 5ms or more, as threads are seen every 1 ms.");
    }
    return time;
}

} // namespace

void Options::symbols(symbols::SymbolSources& sources) {
    folders({"--symbols", "DIR", "Look here for debug files and PDBs; may be repeated"},
            sources.folders);
    web_address({"--symbol-server", "URL", "Download missing symbols from here, into a cache"},
                sources.server);
}

void Options::sources(symbols::SourceChoice& choice) {
    folders({"--source", "DIR", "Look here for source files; may be repeated"}, choice.folders);
    flag("--source-link", choice.may_download,
         "Download missing source files from where their PDB says");
}

void Options::file_choice(runtime::FileChoice& files) {
    folder(
        {"--runtime", "DIR", "A directory with exactly the runtime build that the process ran on"},
        files.runtime);
    folder({"--sysroot", "DIR", "A copy of the files of the machine where a core was taken"},
           files.sysroot);
}

void Options::sampling(capture::Sampling& what) {
    for (const capture::Switch& each : capture::all_switches()) {
        flag(
            std::string(each.flag), [&what, &each] { what.flagged |= each.feature; },
            std::string(each.help));
    }
    flag("--no-messages", what.no_messages,
         "Leave out exceptions' messages, which can hold secrets");
    flag("--literals", what.keeps_literals,
         "Keep the literals of SQL statements, and whole URLs; they can be secrets");
    flag("--no-code", what.no_code, "Leave out the machine code and IL that `report --asm` shows");
    texts({"--stalls", "THREAD_GLOB",
           "When these threads do not return to their wait, and why; implies --locks and --gc"},
          [&](const std::string& text) { capture::add_thread_pattern(what.watched, text); });
    duration({"--stall-threshold", "TIME", "What counts as a stall (default 100ms)"},
             [&](Nanos time) { what.stall_threshold = checked_threshold(time); });
    texts({"--calls", "GLOB", "Count and time every call of these methods; may be repeated"},
          [&](const std::string& text) { capture::add_method_pattern(what.hooked, text); });
    texts({"--events", "NAME[:KEYWORDS[:LEVEL[:ARGS]]]",
           "A log of an EventSource's events; may be repeated"},
          [&](const std::string& text) {
              if (what.providers.size() == wire::kMostProviders) {
                  throw UsageError(
                      fmt::format("--events takes at most {} providers. Leave some out.",
                                  wire::kMostProviders));
              }
              what.providers.push_back(capture::parse_provider(text));
          });
    flag("--all", what.all,
         "The same as --cpu --wall --alloc --live --gc --locks --exceptions --async "
         "--requests --io; costly on a busy service");
    number({"--rate", "HZ", "Samples a second for each thread (default 250)"}, what.rate,
           wire::kHighestRate);
}

void Options::recording(jobs::RecordingRequest& request) {
    sampling(request.sampling);
    text({"-o,--output", "FILE", "The recording (default PROGRAM-TIME.clrscope)"}, request.output);
    symbols(request.symbols);
}

void Options::size(const Spelling& spelling, uint64_t& target) {
    texts(spelling, [&target, names = spelling.names](const std::string& text) {
        target = parse_size(text).value_or(0);
        if (target == 0) {
            throw UsageError(
                fmt::format("{}: '{}' is not a size. Write it like 500MB or 2GB.", names, text));
        }
    });
}

void Options::query(store::Query& query, const std::string& prefix) {
    const auto spelling = [&](const std::string& name, const std::string& value,
                              const std::string& help) {
        return Spelling{"--" + prefix + name, value,
                        prefix.empty() ? help
                                       : fmt::format("In place of --{} for the old side", name)};
    };
    const Spelling label =
        spelling("label", "NAME=GLOB",
                 "Only work with this label, or of a store only such processes; may be repeated");
    texts(label, [&query, label](const std::string& text) {
        store::add_label(query.labels, text, label.names);
    });
    const auto moment = [&](const Spelling& own, std::optional<Nanos>& target) {
        texts(own, [&target, own](const std::string& text) {
            target = parse_moment(text, read_clock(CLOCK_REALTIME));
            if (!target) {
                throw UsageError(fmt::format("{}: '{}' is not a time. Write it like 15m (ago), "
                                             "14:05 or '2026-03-01 14:05:00', with Z for UTC.",
                                             own.names, text));
            }
        });
    };
    moment(spelling("since", "TIME", "Of a store: only from this time, such as 15m (ago) or 14:05"),
           query.since);
    moment(spelling("until", "TIME", "Of a store: only until this time"), query.until);
}

void Options::selection(jobs::AnalysisRequest& request) {
    query(request.query, "");
    profile::Filter& filter = request.filter;
    text({"--process", "PID|GLOB", "Only these processes (default: all but the SDK's tools)"},
         filter.process);
    text({"--thread", "TID|GLOB", "Only these threads"}, filter.thread);
    duration({"--from", "TIME", "Only from this long after the start, such as 2s"},
             [&](Nanos time) { filter.from = time; });
    duration({"--to", "TIME", "Only until this long after the start"},
             [&](Nanos time) { filter.to = time; });
    flag("--salvage", request.salvage, "Read a corrupt file up to the damage");
}

void Options::analysis(jobs::AnalysisRequest& request) {
    text({"--metric", "METRIC",
          "cpu, wall, alloc, live, nativemem, io, stalls, locks, exceptions, awaits, calls, "
          "calltime, gc or jit (default: the first recorded)"},
         request.filter.metric);
    selection(request);
    text({"--endpoint", "GLOB", "Only the requests to these endpoints"}, request.filter.endpoint);
    text({"--trace", "ID", "Only the requests of this trace"}, request.filter.trace);
    text({"--span", "ID", "Only while this Activity was the current one"}, request.filter.span);
    texts({"--speed", "slowest|rest",
           "Only the slowest 1% of each endpoint's requests, or the others"},
          [&](const std::string& text) { request.filter.speed = profile::parse_speed(text); });
    text({"--test", "GLOB", "Only the work of these tests"}, request.filter.test);
    text({"--region", "GLOB", "Only the work in these regions"}, request.filter.region);
    text({"--group-by", "LABEL", "Put each stack under a frame for its value of this label"},
         request.filter.group_by);
    flag("--mine", request.filter.only_mine,
         "Charge everything to the nearest frame of your own projects");
    flag("--physical", request.filter.is_physical,
         "Stacks as the threads had them, without awaiters, endpoints, tests and regions");
    number({"--stall", "N", "Only the stacks of this stall"}, request.filter.stall, UINT32_MAX);
    duration({"--stall-threshold", "TIME", "What counts as a stall (default: as recorded)"},
             [&](Nanos time) { request.filter.stall_threshold = checked_threshold(time); });
    text({"--idle", "FUNCTION", "Where watched threads wait for work (default: inferred)"},
         request.filter.idle);
    flag("--no-messages", request.hides_messages, "Leave out exceptions' messages");
    flag("--addresses", request.addresses, "Show nameless frames as module+0xOFFSET");
    symbols(request.symbols);
}

} // namespace clrscope::cli
