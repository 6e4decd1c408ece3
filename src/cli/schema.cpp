#include "cli/commands.h"
#include "formats/output.h"
#include "store/clickhouse.h"

namespace clrscope::cli {

Action schema_command(Options options) {
    struct Arguments {
        std::string database = "clrscope";
        store::clickhouse::Cluster cluster;
    };
    const auto arguments = std::make_shared<Arguments>();
    options.text({"--database", "NAME", "Make them in this database (default clrscope)"},
                 arguments->database);
    options.text(
        {"--cluster", "NAME", "Distributed tables over this cluster; run it on each server"},
        arguments->cluster.name);
    options.flag("--unreplicated", arguments->cluster.is_unreplicated,
                 "For a cluster in which each shard is one server");
    return [arguments] {
        store::clickhouse::check_name(arguments->database);
        formats::Output out;
        for (const std::string& statement :
             store::clickhouse::schema(arguments->database, arguments->cluster)) {
            out.print("{};\n", statement);
        }
        out.flush();
        return 0;
    };
}

} // namespace clrscope::cli
