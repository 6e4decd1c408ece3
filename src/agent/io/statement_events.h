#pragma once

#include "agent/calls/main_profiler.h"
#include "agent/features/contexts.h"
#include "agent/io/io_notes.h"

namespace clrscope::agent {

// The statements of the clients that announce them: SqlClient, and Npgsql where it has no probes.
class StatementEvents final : public Feature {
public:
    StatementEvents(const FeatureContext& context, Contexts* contexts)
        : contexts_(contexts), notes_(context),
          sql_client_(context.runtime, "Microsoft.Data.SqlClient.EventSource"),
          npgsql_(context.runtime, "Npgsql.Sql"), needs_npgsql_(!g_main_profiler.is_loaded()) {}

    void add_needs(Needs& needs) const override {
        needs.events(sql_client_.name(), kExecutionKeyword, clr::kInformational);
        if (needs_npgsql_) {
            needs.events(npgsql_.name(), UINT64_MAX, clr::kInformational);
        }
    }

    void on_event(const Event& event) override;

private:
    static constexpr uint64_t kExecutionKeyword = 1;

    void on_sql_client_event(const Event& event);
    void on_npgsql_event(const Event& event, bool starts);
    bool is_next(ObjectReader& objects, Address connector, bool starts);

    Contexts* contexts_;
    IoNotes notes_;
    LastingProvider sql_client_;
    LastingProvider npgsql_;
    bool needs_npgsql_;
    Mutex mutex_;
    KeyMap<bool> executing_; // Npgsql's connections, by the server's process id
};

} // namespace clrscope::agent
