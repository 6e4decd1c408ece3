#include "cli/commands.h"
#include "findings/finding.h"
#include "formats/exports.h"
#include "jobs/heaps.h"
#include "os/output_file.h"
#include "reports/wording.h"
#include "serve/page_export.h"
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
    bool with_source = false;
    symbols::SourceChoice sources;

    bool goes_to_file() const { return !output.empty() && output != "-"; }
};

struct Format {
    std::string_view name;
    void (*write)(const Analysis&, const ExportText&, Output&);
    bool is_binary;
    bool holds_notes;
};

constexpr std::array<Format, 7> kFormats{{
    {"folded", formats::write_folded, false, false},
    {"html", formats::write_flame_graph, false, true},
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

void export_profile(const jobs::AnalysisRequest& request, const Format& format, Output& out) {
    const Analysis analysis = jobs::analyse(request);
    ExportText text{reports::title(analysis), std::string(kVersion), {}};
    if (format.holds_notes) {
        text.notes = reports::measurement_lines(analysis);
        for (const findings::Finding& finding : findings::find_all(analysis)) {
            text.notes.push_back(finding.message);
        }
    } else {
        tell_gaps(analysis);
    }
    format.write(analysis, text, out);
}

int export_file(const ExportArguments& arguments) {
    const Format* format = std::ranges::find(kFormats, arguments.format, &Format::name);
    const bool is_heap = arguments.format == "gcdump";
    const bool is_page = arguments.format == "page";
    const bool names_sources = !arguments.sources.folders.empty() || arguments.sources.may_download;
    if (arguments.with_source ? !is_page : names_sources) {
        throw UsageError("only `--format page --with-source` writes source text. Give both, or "
                         "leave out the options about source files.");
    }
    check_output(arguments, is_heap || (!is_page && format->is_binary));
    std::optional<os::OutputFile> file;
    if (arguments.goes_to_file()) {
        file.emplace(arguments.output, os::OutputFile::Export);
    }
    Output out = file ? Output(file->file().get(), arguments.output) : Output();
    if (is_heap) {
        jobs::export_gcdump({arguments.request.path, arguments.files}, out);
    } else if (is_page) {
        serve::export_page(arguments.request,
                           arguments.with_source ? std::optional(arguments.sources) : std::nullopt,
                           out);
    } else {
        export_profile(arguments.request, *format, out);
    }
    out.flush();
    if (file) {
        file->commit();
    }
    return 0;
}

} // namespace

Action export_command(Options options) {
    const auto arguments = std::make_shared<ExportArguments>();
    std::vector<std::string> names{"page", "gcdump"};
    for (const Format& format : kFormats) {
        names.emplace(names.end() - 2, format.name);
    }
    options.required_text(
        {"FILE", " ",
         "A recording or another tool's profile; for gcdump a snapshot, a core or a process"},
        arguments->request.path);
    options.required_choice(
        {"--format", "FORMAT",
         "folded, html (a flame graph in one page), pprof, speedscope, firefox, "
         "perfetto, otlp, page (the views of `view` in one file), or gcdump"},
        arguments->format, names);
    options.text({"-o,--output", "FILE", "Where to write (default: standard output)"},
                 arguments->output);
    options.flag("--with-source", arguments->with_source,
                 "With --format page: include the source lines around the costly ones");
    options.sources(arguments->sources);
    options.analysis(arguments->request);
    options.file_choice(arguments->files);
    return [arguments] { return export_file(*arguments); };
}

} // namespace clrscope::cli
