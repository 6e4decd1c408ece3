#include "jobs/watch.h"

#include "cli/commands.h"
#include "cli/quantities.h"
#include "support/error.h"
#include "support/text.h"
#include "version.h"

namespace clrscope::cli {
namespace {

using jobs::Trigger;

constexpr uint64_t kLeastSize = 100'000;

uint64_t percent_in(std::string_view text) {
    return parse_number(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0))).value_or(0);
}

Trigger parse_trigger(const std::string& text, Trigger::Action action) {
    const std::string value = text.substr(text.find(':') + 1);
    const Trigger trigger =
        text.starts_with("cpu:") ? Trigger{Trigger::Cpu, percent_in(value), action}
        : text.starts_with("memory:")
            ? Trigger{Trigger::Memory, parse_size(value).value_or(0), action}
        : text.starts_with("pause:")
            ? Trigger{Trigger::Pause, parse_duration(value).value_or(0), action}
            : Trigger{Trigger::Starvation, text == "starvation" ? kSecond : 0, action};
    if (trigger.level == 0) {
        throw UsageError(fmt::format(
            "'{}' is no trigger. Write it like cpu:150%, memory:2GB, pause:200ms or starvation.",
            text));
    }
    return trigger;
}

void check(const jobs::WatchRequest& request) {
    const capture::Sampling& what = request.sampling;
    if ((what.flagged & (wire::kLive | wire::kNativeMemory | wire::kAllocExact)) != 0 ||
        !what.hooked.empty() || !what.watched.empty()) {
        throw UsageError("--live, --nativemem, --alloc-exact, --calls and --stalls need one whole "
                         "recording, and `watch` "
                         "makes segments. Use `record`, which works beside it, or --snapshot-on "
                         "memory:SIZE for a leak.");
    }
    check_attach(what, request.duration);
    if (request.period < kSecond || request.period > 3600 * kSecond) {
        throw UsageError("--segment must be from 1s to 1h.");
    }
    if (request.size < kLeastSize) {
        throw UsageError("--size must be 100kB or more.");
    }
}

} // namespace

Action watch_command(Options options) {
    const auto request = std::make_shared<jobs::WatchRequest>();
    request->version = kVersion;
    options.words(
        {"PROCESS", "...", "Ids, or patterns for names (default: all but the SDK's tools)"},
        request->patterns);
    options.text(
        {"-o,--output", "DIR", "The folder of the window (default ~/.local/state/clrscope)"},
        request->folder);
    options.size({"--size", "SIZE", "Keep the newest that fits into this (default 1GB)"},
                 request->size);
    options.duration({"--segment", "TIME", "Store and send in pieces of this length (default 1m)"},
                     [request](Nanos time) { request->period = time; });
    options.duration({"-d,--duration", "TIME", "Stop after this long (default: at Ctrl-C)"},
                     [request](Nanos time) { request->duration = time; });
    options.texts(
        {"--label", "NAME=VALUE", "A label for every process; may be repeated"},
        [request](const std::string& text) { store::add_label(request->labels, text, "--label"); });
    options.texts({"--label-from", "NAME=VARIABLE",
                   "A label from each process's environment; may be repeated"},
                  [request](const std::string& text) {
                      store::add_label(request->label_variables, text, "--label-from");
                  });
    options.texts({"--keep-on", "TRIGGER",
                   "Keep a recording at cpu:PERCENT, memory:SIZE, pause:TIME or starvation"},
                  [request](const std::string& text) {
                      request->triggers.push_back(parse_trigger(text, Trigger::Keep));
                  });
    options.texts({"--snapshot-on", "TRIGGER", "Take a snapshot of the heap at one of those"},
                  [request](const std::string& text) {
                      request->triggers.push_back(parse_trigger(text, Trigger::Snapshot));
                  });
    options.duration(
        {"--cooldown", "TIME", "A trigger rests this long for a process (default 10m)"},
        [request](Nanos time) { request->cooldown = time; });
    options.size({"--kept-size", "SIZE",
                  "Triggers do nothing once they have written this much (default 5GB)"},
                 request->kept_size);
    options.web_address(
        {"--clickhouse", "URL", "Send to this server, and database: http://HOST:8123/NAME"},
        request->clickhouse);
    options.web_address({"--pyroscope", "URL", "Push to this Pyroscope server"},
                        request->pyroscope);
    options.web_address({"--otlp", "URL", "Push to this OTLP endpoint, over HTTP"}, request->otlp);
    options.size({"--spool-size", "SIZE", "What may wait for each server (default 256MB)"},
                 request->spool_size);
    options.folders({"--symbols", "DIR", "Look here for debug files and PDBs; may be repeated"},
                    request->symbol_folders);
    options.sampling(request->sampling);
    return [request] {
        check(*request);
        jobs::watch(*request);
        return 0;
    };
}

} // namespace clrscope::cli
