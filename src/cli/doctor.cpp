#include "jobs/doctor.h"

#include "cli/commands.h"
#include "reports/json_report.h"
#include "reports/wording.h"
#include "support/error.h"
#include "target/discovery.h"

#include <nlohmann/json.hpp>

namespace clrscope::cli {
namespace {

using jobs::Check;

constexpr std::array<std::string_view, 3> kVerdicts{"yes", "limited", "no"};

void write_as_json(const std::vector<Check>& checks, formats::Output& out) {
    auto json = nlohmann::ordered_json::array();
    for (const Check& check : checks) {
        json.push_back({{"name", check.name},
                        {"works", kVerdicts[check.verdict]},
                        {"detail", check.detail},
                        {"fix", check.fix}});
    }
    reports::write_json({{"checks", json}}, out);
}

void write_as_text(const std::vector<Check>& checks, formats::Output& out) {
    for (const Check& check : checks) {
        const std::string head = fmt::format("{:<16} {:<8} ", check.name, kVerdicts[check.verdict]);
        reports::write_paragraph(out, head, check.detail);
        if (!check.fix.empty()) {
            reports::write_paragraph(out, fmt::format("{:>{}}", "fix: ", head.size()), check.fix);
        }
    }
}

} // namespace

Action doctor_command(Options options) {
    struct Arguments {
        std::string process;
        bool json = false;
        bool self_test = false;
    };
    const auto arguments = std::make_shared<Arguments>();
    options.text({"PROCESS", " ", "A process id or name (default: this machine)"},
                 arguments->process);
    options.flag("--self-test", arguments->self_test,
                 "Record a small program with known shares, and check the result");
    options.flag("--json", arguments->json, "Print JSON");
    return [arguments] {
        if (arguments->self_test && !arguments->process.empty()) {
            throw UsageError("--self-test starts a program of its own. Leave the process out.");
        }
        const std::vector<Check> checks =
            arguments->self_test ? jobs::run_self_test()
            : arguments->process.empty()
                ? jobs::check_host()
                : jobs::check_process(target::choose_target(arguments->process));
        formats::Output out;
        (arguments->json ? write_as_json : write_as_text)(checks, out);
        out.flush();
        const auto deciding = std::span(checks).first(arguments->self_test ? checks.size() : 1);
        return std::ranges::count(deciding, Check::Fails, &Check::verdict) != 0 ? 1 : 0;
    };
}

} // namespace clrscope::cli
