#include "cli/commands.h"
#include "findings/finding.h"
#include "formats/exports.h"
#include "formats/flame_graph.h"
#include "formats/folded.h"
#include "jobs/heaps.h"
#include "os/output_file.h"
#include "reports/wording.h"
#include "version.h"

#include <filesystem>

namespace clrscope::cli {
namespace {

using formats::ExportText;
using formats::Output;
using profile::Analysis;

struct ExportArguments {
    jobs::AnalysisRequest request;
    runtime::FileChoice files;
    std::string format;
    std::string output;

    bool goes_to_file() const { return !output.empty() && output != "-"; }
};

struct Format {
    std::string_view name;
    void (*write)(const Analysis&, const ExportText&, Output&);
    bool is_binary;
    bool holds_notes;
};

constexpr std::array<Format, 7> kFormats{{
    {"folded",
     [](const Analysis& analysis, const ExportText&, Output& out) {
         formats::write_folded(analysis, out);
     },
     false, false},
    {"html",
     [](const Analysis& analysis, const ExportText& text, Output& out) {
         formats::write_flame_graph(analysis, text.title, text.notes, out);
     },
     false, true},
    {"pprof", formats::write_pprof, true, true},
    {"speedscope", formats::write_speedscope, false, false},
    {"firefox", formats::write_firefox, false, true},
    {"perfetto", formats::write_perfetto, true, false},
    {"otlp", formats::write_otlp, true, false},
}};

void check_output(const ExportArguments& arguments, bool is_binary) {
    std::error_code error;
    if (std::filesystem::equivalent(arguments.output, arguments.request.path, error)) {
        throw UsageError("-o names the recording itself. Choose another file.");
    }
    if (is_binary && !arguments.goes_to_file() && isatty(STDOUT_FILENO) != 0) {
        throw UsageError(
            fmt::format("{} is a binary format. Name a file with -o.", arguments.format));
    }
}

// What the format has no place for.
void tell_gaps(const Analysis& analysis) {
    if (const std::string tools = reports::tools_left_out(analysis.profile, analysis.selection);
        !tools.empty()) {
        print_note(tools);
    }
    if (analysis.profile.import) {
        for (const findings::Finding& finding : findings::find_all(analysis)) {
            if (finding.is_about_measurement && finding.kind != "incomplete") {
                print_note(finding.message);
            }
        }
        return;
    }
    if (analysis.lost() != 0) {
        note("{} of the recording were lost", counted(analysis.lost(), "sample"));
    }
    if (analysis.metric().unit == profile::Unit::Bytes && !analysis.error_of({})) {
        print_note(findings::kBiasedAllocations);
    }
}

int export_profile(const ExportArguments& arguments) {
    const Format& format = *std::ranges::find(kFormats, arguments.format, &Format::name);
    check_output(arguments, format.is_binary);
    std::optional<os::OutputFile> file;
    if (arguments.goes_to_file()) {
        file.emplace(arguments.output, os::OutputFile::Export);
    }
    const Analysis analysis = jobs::analyse(arguments.request);
    ExportText text{reports::title(analysis), std::string(kVersion), {}};
    if (format.holds_notes) {
        text.notes = reports::measurement_lines(analysis);
        for (const findings::Finding& finding : findings::find_all(analysis)) {
            text.notes.push_back(finding.message);
        }
    } else {
        tell_gaps(analysis);
    }
    Output out = file ? Output(file->file().get(), arguments.output) : Output();
    format.write(analysis, text, out);
    out.flush();
    if (file) {
        file->commit();
    }
    return 0;
}

} // namespace

Action export_command(Options options) {
    const auto arguments = std::make_shared<ExportArguments>();
    std::vector<std::string> names{"gcdump"};
    for (const Format& format : kFormats) {
        names.emplace(names.end() - 1, format.name);
    }
    options.required_text(
        {"FILE", " ",
         "A recording or another tool's profile; for gcdump a snapshot, a core or a process"},
        arguments->request.path);
    options.required_choice(
        {"--format", "FORMAT",
         "folded, html (a flame graph in one page), pprof, speedscope, firefox, "
         "perfetto, otlp, or gcdump"},
        arguments->format, names);
    options.text({"-o,--output", "FILE", "Where to write (default: standard output)"},
                 arguments->output);
    options.analysis(arguments->request);
    options.file_choice(arguments->files);
    return [arguments] {
        if (arguments->format != "gcdump") {
            return export_profile(*arguments);
        }
        check_output(*arguments, true);
        jobs::export_gcdump({arguments->request.path, arguments->files},
                            arguments->goes_to_file() ? arguments->output : "");
        return 0;
    };
}

} // namespace clrscope::cli
