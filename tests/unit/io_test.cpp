#include "fixtures.h"

#include "capture/redaction.h"
#include "formats/recording_reader.h"
#include "formats/recording_writer.h"
#include "profile/request_times.h"

#include "profile/operations.h"
#include <numeric>

namespace clrscope::test {
namespace {

using namespace profile;
using capture::without_literals;
using clr::bcl::Client;

TEST(Redaction, KeepsTheFormOfAStatement) {
    const auto on_postgres = [](std::string_view text) {
        return without_literals(text, Client::Npgsql);
    };
    EXPECT_EQ(
        on_postgres("SELECT \"a1\", t2.b\n  FROM t2 WHERE c = 'it''s' AND d > -1.5e-3 -- why\n;"),
        "SELECT \"a1\", t2.b FROM t2 WHERE c = ? AND d > ?");
    EXPECT_EQ(
        on_postgres("select a - 1, $1, @p0, x::int, $tag$ $$ ' $tag$ /* a /* b */ c */ from t"),
        "select a - ?, $1, @p0, x::int, ? from t");
    EXPECT_EQ(on_postgres("select substr(a, 1, 2) where b in (1, 2, 3) or c IN (@ids1,@ids2)"),
              "select substr(a, ?, ?) where b in (?) or c IN (?)");
    EXPECT_EQ(on_postgres("insert into t values (1, 'a'), (2, 'b'), (3, 'c')"),
              "insert into t values (?, ?)");
    EXPECT_EQ(without_literals("select `a`, \"text\", 0xFF # why", Client::MySqlConnector),
              "select `a`, ?, ?");
    EXPECT_EQ(without_literals("select [it's], N'text' from [t]", Client::SqlClient),
              "select [it's], ? from [t]");
}

TEST(Redaction, TakesSqlitesDoubleQuotesForAStringWhereAValueStands) {
    EXPECT_EQ(without_literals(R"(select "a", "b" from "t" where "a" <> "Z" and "a" = "t"."b")",
                               Client::Sqlite),
              R"(select "a", "b" from "t" where "a" <> ? and "a" = "t"."b")");
    EXPECT_EQ(
        without_literals(R"(insert into "t" ("a", "b") values ("Z", null, "Z") returning "a", "b")",
                         Client::Sqlite),
        R"(insert into "t" ("a", "b") values (?, null, ?) returning "a", "b")");
}

TEST(Redaction, TakesABackslashAsItsDialectDoes) {
    EXPECT_EQ(without_literals(R"(like 'a' escape '\' or E'b\'c' = d)", Client::Npgsql),
              "like ? escape ? or ? = d");
    EXPECT_EQ(without_literals(R"(like 'a' escape '\' or d)", Client::Sqlite),
              "like ? escape ? or d");
    EXPECT_EQ(without_literals(R"(like 'a' escape '\\' or d)", Client::MySqlConnector),
              "like ? escape ? or d");
}

TEST(Operations, ALongStatementKeepsItsTablesAndConditions) {
    EXPECT_EQ(profile::short_operation_text("SELECT a.first_column, a.second_column FROM ( SELECT "
                                            "b.first_column, b.second_column FROM b WHERE c ) AS a",
                                            60),
              "SELECT … FROM ( SELECT … FROM b WHERE c ) AS a");
}

TEST(Redaction, LeavesNoLiteralWhereverAStatementIsCutOff) {
    for_all([] {
        constexpr std::array kDialects{Client::Npgsql, Client::MySqlConnector, Client::Sqlite,
                                       Client::SqlClient};
        constexpr std::array kInside{"Z",  " ", "''", "\"", "--", "/*", "*/",
                                     "$$", "[", "]",  "`",  "#",  "\n", "\\\\"};
        constexpr std::array kBetween{"a",     " ",  ", ",      "(",       ")",   " = ",
                                      "\"b\"", "@p", "/* Z */", "-- Z'\n", " 777"};
        const Client dialect = kDialects[pick(0, kDialects.size() - 1)];
        std::string statement;
        for (size_t parts = pick(1, 8); parts > 0; --parts) {
            statement += kBetween[pick(0, kBetween.size() - 1)];
            statement += pick_flag() ? " '" : " N'";
            for (size_t count = pick(0, 5); count > 0; --count) {
                statement += dialect == Client::MySqlConnector && pick(0, 5) == 0
                                 ? "\\'"
                                 : kInside[pick(0, kInside.size() - 1)];
            }
            statement += "Z' ";
        }
        const std::string kept =
            without_literals(statement.substr(0, pick(0, statement.size())), dialect);
        EXPECT_EQ(kept.find_first_of("Z7"), std::string::npos) << statement << "\n" << kept;
    });
}

TEST(Redaction, MakesTemplatesOfPaths) {
    capture::PathTemplates paths;
    EXPECT_EQ(paths.of("h", "/api/v2/orders/17/lines?token=x"), "h/api/v2/orders/{id}/lines");
    EXPECT_EQ(paths.of("h", "/users/a%40b.org/6f9619ff-8b86-d011/xQzTkWpLmRbNvC;s=1"),
              "h/users/{id}/{id}/{id}");
    EXPECT_EQ(paths.of("h", "/shop.v1.Cart/AddItem"), "h/shop.v1.Cart/AddItem");
    EXPECT_EQ(paths.of("h", "/?a"), "h/");
    std::set<std::string> names;
    for (char first = 'a'; first <= 'z'; ++first) {
        for (const char second : {'a', 'b', 'c'}) {
            names.insert(paths.of("h", std::string("/names/") + first + second));
        }
    }
    EXPECT_TRUE(names.size() == 33 && names.contains("h/names/{id}"));
}

TEST(Redaction, CutsMessages) {
    EXPECT_EQ(capture::without_quotations("Duplicate entry 'it's' for key 'a'"),
              "Duplicate entry …");
    EXPECT_EQ(capture::without_quotations("Key (mail)=(a@b) exists"), "Key (mail)…");
}

// One request of 1,000 ns from 100 on, with anything in it and around it.
Profile pick_request() {
    Profile made = pick_profile();
    made.settings.has_requests = true;
    made.settings.metrics.emplace_back(kIoMetric);
    const RequestId request =
        made.requests.add({{}, made.texts.add("GET /"), 0, 0, true, 100, 1000});
    const StackId stack =
        made.add_variant(made.stacks[pick_id(made.stacks, 1)], {StackId::Empty, request});
    for (size_t count = pick(0, 6); count > 0; --count) {
        made.operations.push_back({pick(0, 1200), pick_id(made.threads), stack, pick(1, 600),
                                   pick<IoKind>(0, 3), pick<IoRole>(0, 2), pick<uint32_t>(1, 3)});
        made.queued_work.push_back({pick(1, 1200), {}, request, pick(0, 300)});
        made.samples["cpu"].push_back(
            {{pick(1, 1200), pick(1, 300), stack, pick_id(made.threads)}});
    }
    return made;
}

TEST(RequestTimes, AddUpToTheDurationAndCountEachMomentOnce) {
    for_all([] {
        const Analysis analysis(pick_request(), {});
        const EndpointTime time = endpoint_times(analysis).at(0);
        EXPECT_EQ(std::accumulate(time.parts.begin(), time.parts.end(), Nanos{0}), 1000U);
        Nanos in_operations = 0;
        for (Nanos moment = 100; moment < 1100; ++moment) {
            in_operations +=
                std::ranges::any_of(analysis.profile.operations, [&](const Operation& each) {
                    return each.role != IoRole::Hold && moment - each.time < each.duration;
                });
        }
        EXPECT_EQ(time[TimePart::Connection] + time[TimePart::Sql] + time[TimePart::Http] +
                      time[TimePart::Redis] + time[TimePart::File],
                  in_operations);
    });
}

TEST(Operations, AreReadAsTheyWereWritten) {
    for_all([] {
        Profile made = pick_request();
        made.processes.begin()->following = {1, 2, 3, 4, 5, {{"Npgsql", IoGap::NoMainSlot}}};
        const MemoryFile file;
        formats::write_recording(file.fd(), "test", made);
        const Profile read = formats::read_recording(file.path());
        EXPECT_TRUE(read.operations == made.operations && read.queued_work == made.queued_work &&
                    read.processes == made.processes);
    });
}

} // namespace
} // namespace clrscope::test
