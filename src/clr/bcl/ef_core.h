#pragma once

// What EF Core announces through DiagnosticSource, and the event source that forwards it.

#include "clr/bcl/clients.h"

namespace clrscope::clr::bcl {

constexpr std::string_view kEfCoreLibrary = "Microsoft.EntityFrameworkCore.Relational.dll";
// It has one filter for all its sessions, and the last to start replaces that.
constexpr std::string_view kDiagnosticSourceProvider = "Microsoft-Diagnostics-DiagnosticSource";
inline constexpr Static kDiagnosticEventSource{"System.Diagnostics.DiagnosticSourceEventSource",
                                               "Log"};
constexpr std::string_view kEventSourceEnabled = "m_eventSourceEnabled";

constexpr std::string_view kEfCoreListener = "Microsoft.EntityFrameworkCore";
constexpr std::string_view kEfCoreEventPrefix = "Microsoft.EntityFrameworkCore.Database.";

struct EfCoreEvent {
    enum Step : uint8_t { Starts, Succeeds, Fails, Closes };

    std::string_view name;
    Io io;
    Step step;
    // The properties to forward. The first tells the operation, and the second, by its class, the
    // client.
    std::string_view fields;
};

// clang-format off
constexpr auto kEfCoreEvents = std::to_array<EfCoreEvent>({
    {"Command.CommandExecuting", Io::Statement, EfCoreEvent::Starts, "CommandId;Command;Command.CommandText;ExecuteMethod"},
    {"Command.CommandExecuted", Io::Statement, EfCoreEvent::Succeeds, "CommandId;Command;IsAsync"},
    {"Command.CommandError", Io::Statement, EfCoreEvent::Fails, "CommandId"},
    {"Command.CommandCanceled", Io::Statement, EfCoreEvent::Fails, "CommandId"},
    {"Command.DataReaderDisposing", Io::Statement, EfCoreEvent::Closes, "CommandId"},
    {"Connection.ConnectionOpening", Io::Open, EfCoreEvent::Starts, "ConnectionId;Connection;Connection.DataSource;Connection.Database"},
    {"Connection.ConnectionOpened", Io::Open, EfCoreEvent::Succeeds, "ConnectionId;Connection;IsAsync"},
    {"Connection.ConnectionError", Io::Open, EfCoreEvent::Fails, "ConnectionId"},
    {"Connection.ConnectionCanceled", Io::Open, EfCoreEvent::Fails, "ConnectionId"},
    {"Connection.ConnectionClosed", Io::Open, EfCoreEvent::Closes, "ConnectionId"},
    {"Transaction.TransactionCommitting", Io::Commit, EfCoreEvent::Starts, "TransactionId;Transaction"},
    {"Transaction.TransactionCommitted", Io::Commit, EfCoreEvent::Succeeds, "TransactionId;Transaction;IsAsync"},
    {"Transaction.TransactionRollingBack", Io::Rollback, EfCoreEvent::Starts, "TransactionId;Transaction"},
    {"Transaction.TransactionRolledBack", Io::Rollback, EfCoreEvent::Succeeds, "TransactionId;Transaction;IsAsync"},
    {"Transaction.TransactionError", Io::Commit, EfCoreEvent::Fails, "TransactionId"},
});
// clang-format on

} // namespace clrscope::clr::bcl
