#include "agent/io/ef_core_events.h"

#include "agent/unload_hold.h"
#include "clr/bcl/diagnostics.h"

namespace clrscope::agent {
namespace {

using bcl::Client;
using bcl::EfCoreEvent;

constexpr uint64_t kEventsWithoutShortcuts = 0x802;
// EF Core asks only this often whether somebody listens.
constexpr Nanos kLoggingCacheTime = kSecond;

using Word = ShortText<95>;

Word word_of(Bytes utf16) {
    Word word;
    word.append_utf16({reinterpret_cast<const char16_t*>(utf16.data()), utf16.size() / 2});
    return word;
}

// The values of an event's fields, in the order of the table. One that is null is left out of the
// event.
std::array<Bytes, 4> values_of(std::string_view wanted, ByteReader payload) {
    std::array<Bytes, 4> values{};
    for (auto count = payload.fixed<uint16_t>(); count > 0 && payload.ok(); --count) {
        const Word name = word_of(take_wide_text(payload));
        const Bytes value = take_wide_text(payload);
        std::string_view rest = wanted;
        for (size_t index = 0; index < values.size() && !rest.empty(); ++index) {
            const std::string_view path = rest.substr(0, rest.find(';'));
            if (clr::part_of(path, path.rfind('.') + 1) == name.view()) {
                values[index] = value;
            }
            rest.remove_prefix(std::min(path.size() + 1, rest.size()));
        }
    }
    return values;
}

// A client's namespace is the name of its library.
std::optional<Client> client_of(Bytes class_name) {
    const Word name = word_of(class_name);
    for (const Client client :
         {Client::Npgsql, Client::MySqlConnector, Client::Sqlite, Client::SqlClient}) {
        const std::string_view library = bcl::kClientLibraries[static_cast<size_t>(client)];
        if (name.view().starts_with(library.substr(0, library.rfind('.') + 1))) {
            return client;
        }
    }
    return std::nullopt;
}

// Npgsql and SqlClient announce their statements themselves, and SQLite has no pool to wait for.
bool is_wanted(wire::Io io, Client client) {
    return io == wire::Io::Statement ? client == Client::MySqlConnector || client == Client::Sqlite
                                     : io != wire::Io::Open || client != Client::Sqlite;
}

} // namespace

// Subscribing would replace the filter of another tool, such as dotnet-monitor.
bool EfCoreSubscription::is_provider_free() const {
    constexpr int kAttempts = 100;
    ManagedObjects& objects = *context_.objects;
    const clr::ModuleId library = objects.module_named(bcl::kDiagnosticsLibrary);
    if (library == 0) {
        return true;
    }
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
        if (objects.begin()) {
            const auto enabled = objects.static_field(bcl::kDiagnosticEventSource, library)
                                     .value<uint8_t>(bcl::kEventSourceEnabled);
            if (objects.is_valid()) {
                return enabled == 0;
            }
        }
        sleep_for(kSecond / kAttempts);
    }
    return false;
}

void EfCoreSubscription::started() {
    const bool is_ours = context_.subscriptions->has(bcl::kDiagnosticSourceProvider);
    const UnloadHold hold(context_.notes->sampler());
    may_subscribe_ = is_ours || is_provider_free();
    is_in_use_ = context_.objects->module_named(bcl::kEfCoreLibrary) != 0;
}

void EfCoreSubscription::sync_with_runtime() {
    if (!may_subscribe_) {
        return;
    }
    Subscription wanted{{}, kEventsWithoutShortcuts, clr::kInformational};
    wanted.provider.append(bcl::kDiagnosticSourceProvider);
    wanted.arguments.append("FilterAndPayloadSpecs=\"");
    for (const EfCoreEvent& each : bcl::kEfCoreEvents) {
        wanted.arguments.append(&each == bcl::kEfCoreEvents.data() ? "" : "\n");
        wanted.arguments.append(bcl::kEfCoreListener).append("/").append(bcl::kEfCoreEventPrefix);
        wanted.arguments.append(each.name).append(":-").append(each.fields);
    }
    wanted.arguments.append("\"");
    if (context_.subscriptions->add_one(context_.slot, wanted) && is_in_use_) {
        sleep_for(kLoggingCacheTime);
    }
}

void EfCoreEvents::on_event(const Event& event) {
    if (event.is_runtimes_own || !provider_.has_sent(event)) {
        return;
    }
    ByteReader payload(event.payload);
    take_wide_text(payload); // the listener
    const Word name = word_of(take_wide_text(payload));
    const auto* known = std::ranges::find_if(bcl::kEfCoreEvents, [&](const EfCoreEvent& each) {
        return name.view().starts_with(bcl::kEfCoreEventPrefix) &&
               clr::part_of(name.view(), bcl::kEfCoreEventPrefix.size()) == each.name;
    });
    if (known == bcl::kEfCoreEvents.end()) {
        return;
    }
    const auto [id, class_name, first, second] = values_of(known->fields, payload);
    const uint64_t key = io_key(KeyOrigin::EfCore, hash_of_text(id));
    const std::optional<Client> client = client_of(class_name);
    if (known->step == EfCoreEvent::Succeeds) {
        const bool blocks = client != Client::Sqlite && word_of(first).view() == "False";
        notes_.step(wire::IoStep::Succeeded, key, blocks ? 1 : 0);
    } else if (known->step != EfCoreEvent::Starts) {
        notes_.step(known->step == EfCoreEvent::Fails ? wire::IoStep::Failed : wire::IoStep::Closed,
                    key);
    } else if (client && is_wanted(known->io, *client)) {
        notes_.wait_for_gc();
        if (known->io == wire::Io::Open) {
            notes_.start({known->io, key, hash_of_text(first) ^ mix_bits(hash_of_text(second)),
                          wire::kConnectsUnseen},
                         {});
        } else {
            const bool has_reader = word_of(second).view() == "ExecuteReader";
            notes_.start(
                {has_reader ? wire::Io::Query : known->io, key, 0, static_cast<uint64_t>(*client)},
                cut_statement(first));
        }
    }
}

} // namespace clrscope::agent
