#include "cli/commands.h"
#include "findings/finding.h"
#include "formats/flame_graph.h"
#include "formats/folded.h"
#include "reports/wording.h"

#include <fcntl.h>

#include <filesystem>

namespace clrscope::cli {
namespace {

struct Arguments {
    jobs::AnalysisRequest request;
    std::string format;
    std::string output;
};

Fd open_output(const Arguments& arguments) {
    std::error_code error;
    if (std::filesystem::equivalent(arguments.output, arguments.request.path, error)) {
        throw UsageError("-o names the recording itself. Choose another file.");
    }
    Fd file(open(arguments.output.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (!file) {
        fail("cannot write {}: {}. Choose another place with -o.", arguments.output, errno_text());
    }
    return file;
}

int export_profile(const Arguments& arguments) {
    const profile::Analysis analysis = jobs::analyse(arguments.request);
    const bool to_file = !arguments.output.empty() && arguments.output != "-";
    const Fd file = to_file ? open_output(arguments) : Fd();
    formats::Output out =
        to_file ? formats::Output(file.get(), arguments.output) : formats::Output();
    if (arguments.format == "folded") {
        // The format has no place for these.
        if (const std::string tools = reports::tools_left_out(analysis); !tools.empty()) {
            print_note(tools);
        }
        if (analysis.lost() != 0) {
            note("{} of the recording were lost", counted(analysis.lost(), "sample"));
        }
        if (analysis.metric().unit == profile::Unit::Bytes && !analysis.error_of({})) {
            print_note(findings::kBiasedAllocations);
        }
        formats::write_folded(analysis, out);
    } else {
        std::vector<std::string> notes = reports::measurement_lines(analysis);
        for (const findings::Finding& finding : findings::find_all(analysis)) {
            notes.push_back(finding.message);
        }
        formats::write_flame_graph(analysis, reports::title(analysis), notes, out);
    }
    out.flush();
    return 0;
}

} // namespace

Action export_command(Options options) {
    const auto arguments = std::make_shared<Arguments>();
    options.required_choice(
        {"--format", "folded|html", "Folded stacks, or a flame graph in one page"},
        arguments->format, {"folded", "html"});
    options.text({"-o,--output", "FILE", "Where to write (default: standard output)"},
                 arguments->output);
    options.analysis(arguments->request);
    return [arguments] { return export_profile(*arguments); };
}

} // namespace clrscope::cli
