#include "reports/listing_report.h"

#include "reports/wording.h"
#include "support/text.h"

#include <fmt/format.h>

namespace clrscope::reports {
namespace {

using namespace profile;
using formats::Output;

constexpr size_t kMostVersions = 5;
constexpr size_t kMostInstructionsShownWhole = 150;
constexpr size_t kCodeWidth = 46;
constexpr size_t kIlWidth = 72;

// "prologue", "epilogue" or empty.
std::string_view part_of_method(const Frame& frame) {
    return frame.il_offset == symbols::kPrologue   ? "prologue"
           : frame.il_offset == symbols::kEpilogue ? "epilogue"
                                                   : "";
}

const symbols::SourceText* source_of(const Profile& profile, const Frame& frame,
                                     symbols::SourceFinder& sources) {
    return frame.file == FileId::None
               ? nullptr
               : &sources.find(profile.files[frame.file],
                               profile.modules[profile.functions[frame.function].module]);
}

std::string_view source_line(const Profile& profile, const Frame& frame,
                             symbols::SourceFinder& sources) {
    const symbols::SourceText* text = source_of(profile, frame, sources);
    return text != nullptr && frame.line - 1 < text->lines.size() && part_of_method(frame).empty()
               ? trimmed(text->lines[frame.line - 1], " \t")
               : "";
}

// The innermost frame that has a line, or else the innermost.
const Frame& shown_frame(const ListedStatement& statement) {
    const std::vector<Frame>& frames = statement.place->frames;
    const auto found = std::find_if(frames.rbegin(), frames.rend(),
                                    [](const Frame& each) { return each.file != FileId::None; });
    return found != frames.rend() ? *found : frames.back();
}

// Why files have no text, once for each.
std::set<std::string> source_problems(const Profile& profile, std::span<const Listing> listings,
                                      symbols::SourceFinder& sources) {
    std::set<std::string> problems;
    for (const Listing& listing : listings) {
        for (const ListedStatement& statement : listing.statements) {
            const Frame& frame = shown_frame(statement);
            if (const auto* text = source_of(profile, frame, sources);
                text != nullptr && text->lines.empty()) {
                problems.insert(fmt::format("{} has no text, as {}.",
                                            file_name_of(profile, frame.file), text->problem));
            }
        }
    }
    return problems;
}

std::string statement_heading(const Analysis& analysis, const ListedStatement& statement,
                              symbols::SourceFinder& sources) {
    const Profile& profile = analysis.profile;
    const std::vector<Frame>& frames = statement.place->frames;
    const Frame& frame = shown_frame(statement);
    std::vector<std::string> parts;
    if (frame.file != FileId::None) {
        parts.push_back(
            printable(fmt::format("{}:{}", file_name_of(profile, frame.file), frame.line)));
    }
    parts.push_back(printable(source_line(profile, frame, sources), kLongestName));
    parts.emplace_back(part_of_method(frames.back()));
    if (frames.size() > 1) {
        parts.push_back(
            fmt::format("[inlined: {}]", name_text(analysis.name_of(frames.back().function))));
    }
    std::erase(parts, "");
    return fmt::format("{}", fmt::join(parts, "  "));
}

// The end of a call's operand says most, apart from the parameters.
std::string il_text(std::string line) {
    constexpr size_t kKeptStart = 18;
    if (const size_t open = line.find('('); line.size() > kIlWidth && open != std::string::npos) {
        line.replace(open, std::string::npos, "(…)");
    }
    if (line.size() > kIlWidth) {
        line.replace(kKeptStart, line.size() - kIlWidth, "…");
    }
    return printable(line);
}

// Prints one listing. Of a long one it shows only what is near an instruction with samples.
class ListingWriter {
public:
    ListingWriter(const Analysis& analysis, symbols::SourceFinder& sources, Output& out)
        : analysis_(&analysis), sources_(&sources), out_(&out) {}

    void write(const Listing& listing, bool is_full) {
        size_t instructions = 0;
        for (const ListedStatement& statement : listing.statements) {
            instructions += statement.instructions.size();
        }
        out_->print("{:>7} {:>7}  {:<{}}IL\n", "self", "total", "Machine code", kCodeWidth + 9);
        for (const ListedStatement& statement : listing.statements) {
            write_statement(statement, is_full || instructions <= kMostInstructionsShownWhole);
        }
        write_gap();
    }

private:
    static bool is_near_samples(std::span<const Instruction> all, size_t at) {
        constexpr size_t kAround = 6;
        const size_t first = at - std::min(at, kAround);
        return std::ranges::any_of(
            all.subspan(first, std::min(all.size(), at + kAround + 1) - first),
            [](const Instruction& each) { return each.weight.total != 0; });
    }

    void write_statement(const ListedStatement& statement, bool is_whole) {
        const std::string heading = statement_heading(*analysis_, statement, *sources_);
        il_ = statement.il;
        for (size_t at = 0; at < statement.instructions.size(); ++at) {
            if (!is_whole && !is_near_samples(statement.instructions, at)) {
                ++left_out_;
                continue;
            }
            write_gap();
            if (std::exchange(heading_, heading) != heading) {
                out_->print("{:17}// {}\n", "", heading.empty() ? "(no line)" : heading);
            }
            write_instruction(statement.instructions[at]);
        }
        while (is_whole && !il_.empty()) {
            write_row("", "");
        }
        if (!il_.empty() && il_.size() < statement.il.size()) {
            out_->print("{:{}}…\n", "", kCodeWidth + 26);
        }
    }

    void write_instruction(const Instruction& each) {
        const auto share = [&](uint64_t weight) {
            return weight == 0 ? "" : format_share(weight, analysis_->total());
        };
        write_row(fmt::format("{:>7} {:>7}  {}", share(each.weight.self), share(each.weight.total),
                              code_label(each.offset)),
                  each.text);
        if (each.callee) {
            out_->print("{:26}-> {}\n", "", name_text(analysis_->name_of(*each.callee)));
        }
    }

    void write_row(const std::string& start, const std::string& code) {
        const std::string line = fmt::format("{:<24}{:<{}}  {}", start, code, kCodeWidth,
                                             il_.empty() ? "" : il_text(il_[0]));
        out_->print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
        il_ = il_.subspan(il_.empty() ? 0 : 1);
    }

    void write_gap() {
        if (left_out_ != 0) {
            out_->print("{:17}… {} without samples (--full)\n", "",
                        counted(std::exchange(left_out_, 0), "instruction"));
        }
    }

    const Analysis* analysis_;
    symbols::SourceFinder* sources_;
    Output* out_;
    std::span<const std::string> il_; // what is left of the statement's
    std::optional<std::string> heading_;
    size_t left_out_ = 0;
};

Json statement_json(const Analysis& analysis, const ListedStatement& statement,
                    symbols::SourceFinder& sources) {
    const Frame& frame = shown_frame(statement);
    const Frame& innermost = statement.place->frames.back();
    const auto or_null = [](std::string_view text) { return text.empty() ? Json() : Json(text); };
    Json json = line_json(analysis, frame.file, frame.line);
    json["source"] = or_null(source_line(analysis.profile, frame, sources));
    json["part"] = or_null(part_of_method(innermost));
    json["inlined"] =
        statement.place->frames.size() > 1 ? Json(analysis.name_of(innermost.function)) : Json();
    json["il"] = statement.il;
    json["instructions"] = array_of(statement.instructions, [&](const Instruction& each) {
        return Json{{"offset", each.offset},
                    {"text", each.text},
                    {"self", each.weight.self},
                    {"total", each.weight.total},
                    {"callee", each.callee ? Json(analysis.name_of(*each.callee)) : Json()}};
    });
    return json;
}

} // namespace

void write_listings(const Analysis& analysis, FunctionId function,
                    std::span<const Listing> listings, bool is_full, symbols::SourceFinder& sources,
                    Output& out) {
    out.print("{}\n\n{}\n", printable(title(analysis)), function_label(analysis, function));
    const auto shown =
        listings.first(std::min(listings.size(), is_full ? SIZE_MAX : kMostVersions));
    for (const std::string& problem : source_problems(analysis.profile, shown, sources)) {
        write_paragraph(out, "", problem);
    }
    if (analysis.is_sampled_time()) {
        out.write("The samples of a slow instruction mostly fall on the one after it.\n");
    }
    for (const Listing& listing : shown) {
        const std::string_view tier = tier_name(listing.tier).label;
        out.print("\n{}  Compiled{}{}{}\n", weight_columns(analysis, listing.weight.total),
                  tier.empty() ? "" : " as ", tier.empty() ? "" : std::string(tier) + " code",
                  listing.method == function
                      ? ""
                      : ", inlined into " + function_label(analysis, listing.method));
        if (listing.statements.empty()) {
            out.print("{:18}It had too few samples for its code to be stored. Record for longer.\n",
                      "");
        } else {
            ListingWriter(analysis, sources, out).write(listing, is_full);
        }
    }
    if (shown.size() < listings.size()) {
        out.print("\n… {} (--full)\n", counted(listings.size() - shown.size(), "lighter version"));
    }
}

Json listings_json(const Analysis& analysis, std::span<const Listing> listings,
                   symbols::SourceFinder& sources) {
    const auto listing_json = [&](const Listing& listing) {
        const std::string_view tier = tier_name(listing.tier).key;
        return Json{{"method", analysis.name_of(listing.method)},
                    {"tier", tier.empty() ? Json() : Json(tier)},
                    {"self", listing.weight.self},
                    {"total", listing.weight.total},
                    {"statements", array_of(listing.statements, [&](const ListedStatement& each) {
                         return statement_json(analysis, each, sources);
                     })}};
    };
    return {{"versions", array_of(listings, listing_json)},
            {"source_problems", source_problems(analysis.profile, listings, sources)}};
}

} // namespace clrscope::reports
