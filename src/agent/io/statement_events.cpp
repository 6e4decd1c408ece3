#include "agent/io/statement_events.h"

namespace clrscope::agent {
namespace {

constexpr uint32_t kBeginExecute = 1;
constexpr uint32_t kEndExecute = 2;
// In the state of that.
constexpr uint32_t kHasSucceeded = 1;
constexpr uint32_t kWasSynchronous = 4;
// As the stack pointer of a start and its end, so that only the thread and the call stack tell
// whether it blocked.
constexpr Address kAnyDepth = 1;

// Npgsql's events describe themselves, and have no ids.
bool is_named(const Event& event, std::u16string_view name) {
    ByteReader metadata(event.metadata);
    metadata.fixed<uint32_t>();
    return std::ranges::equal(take_wide_text(metadata), bytes_of_items(std::span(name)));
}

} // namespace

void StatementEvents::on_event(const Event& event) {
    if (event.is_runtimes_own) {
        return;
    }
    if ((event.id == kBeginExecute || event.id == kEndExecute) && sql_client_.has_sent(event)) {
        on_sql_client_event(event);
    } else if (needs_npgsql_ && npgsql_.has_sent(event)) {
        if (const bool starts = is_named(event, u"CommandStart");
            starts || is_named(event, u"CommandStop")) {
            on_npgsql_event(event, starts);
        }
    }
}

void StatementEvents::on_sql_client_event(const Event& event) {
    ByteReader fields(event.payload);
    const uint64_t key = io_key(KeyOrigin::SqlClient, fields.fixed<uint32_t>());
    if (event.id == kBeginExecute) {
        take_wide_text(fields); // the server
        take_wide_text(fields); // the database
        notes_.wait_for_gc();
        notes_.start({wire::Io::Statement, key, 0, static_cast<uint64_t>(bcl::Client::SqlClient)},
                     cut_statement(take_wide_text(fields)));
    } else {
        const auto state = fields.fixed<uint32_t>();
        notes_.step((state & kHasSucceeded) != 0 ? wire::IoStep::Succeeded : wire::IoStep::Failed,
                    key, state & kWasSynchronous);
    }
}

// The stack can have stale words that point to other connections. Only at these two events has a
// connection a command and no reader.
bool StatementEvents::is_next(ObjectReader& objects, Address connector, bool starts) {
    if (objects.field(connector, Field::PgCommand) == 0 ||
        objects.field(connector, Field::PgCurrentReader) != 0) {
        return false;
    }
    const auto process = objects.field<uint32_t>(connector, Field::PgProcess);
    const Lock lock(mutex_);
    return (executing_.find(uint64_t{process} + 1) == nullptr) == starts;
}

// Neither event tells which connection it is about.
void StatementEvents::on_npgsql_event(const Event& event, bool starts) {
    constexpr size_t kBatch = 8;
    contexts_->wait_for_class(Role::PgConnector);
    uint64_t process = 0;
    const auto read = [&](ContextReader& reader, const unwind::StackView& stack) {
        ObjectReader& objects = reader.objects();
        process = 0;
        reader.search({}, stack, kBatch, [&](Address, Address object, const Shape& shape) {
            const Address connector = shape.role == Role::PgReader
                                          ? objects.field(object, Field::PgReaderConnector)
                                      : shape.role == Role::PgConnector ? object
                                                                        : 0;
            if (connector != 0 && is_next(objects, connector, starts)) {
                process = uint64_t{objects.field<uint32_t>(connector, Field::PgProcess)} + 1;
            }
            return process == 0;
        });
        return process != 0;
    };
    if (!contexts_->read_surely(read, [](const Context&) { return true; })) {
        // A stop can be of a statement from before the recording.
        return starts ? notes_.count_loss() : void();
    }
    {
        const Lock lock(mutex_);
        starts ? static_cast<void>(executing_.put(process, true)) : executing_.erase(process);
    }
    if (ByteReader fields(event.payload); starts) {
        notes_.start({wire::Io::Statement, io_key(KeyOrigin::Npgsql, process), 0,
                      static_cast<uint64_t>(bcl::Client::Npgsql), kAnyDepth},
                     cut_statement(take_wide_text(fields)));
    } else {
        notes_.step(wire::IoStep::Succeeded, io_key(KeyOrigin::Npgsql, process), 0, kAnyDepth);
    }
}

} // namespace clrscope::agent
