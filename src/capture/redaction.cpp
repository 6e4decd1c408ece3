#include "capture/redaction.h"

#include "support/text.h"

#include <absl/strings/ascii.h>

namespace clrscope::capture {
namespace {

using clr::bcl::Client;
constexpr size_t kNone = std::string_view::npos;

bool is_in_word(char letter) {
    return absl::ascii_isalnum(letter) || letter == '_' || letter == '$' || (letter & 0x80) != 0;
}

// Where a statement can be read in two ways, it takes the one that hides more.
class StatementScanner {
public:
    enum class Kind : uint8_t { Space, Literal, Parameter, Other };
    struct Token {
        Kind kind;
        std::string_view text;
    };

    StatementScanner(std::string_view text, Client dialect) : text_(text), dialect_(dialect) {}

    bool at_end() const { return text_.empty(); }
    bool goes_on_with(char letter) const { return text_.starts_with(letter); }

    Token next() {
        const char first = text_[0];
        if (const size_t size = size_of_blank()) {
            return take(Kind::Space, size);
        }
        if (const size_t size = size_of_literal()) {
            return take(Kind::Literal, size);
        }
        if (first == '"' || first == '`' || (first == '[' && has_brackets())) {
            return take(Kind::Other, end_of_quoted(0, first == '[' ? ']' : first));
        }
        const bool is_parameter = first == '@' || first == '$' || first == '?';
        return take(is_parameter ? Kind::Parameter : Kind::Other,
                    is_parameter || is_in_word(first) ? end_of_word(1) : 1);
    }

private:
    bool is_mysql() const { return dialect_ == Client::MySqlConnector; }
    bool has_brackets() const {
        return dialect_ == Client::SqlClient || dialect_ == Client::Sqlite;
    }
    char at(size_t index) const { return index < text_.size() ? text_[index] : '\0'; }

    Token take(Kind kind, size_t size) {
        const Token token{kind, text_.substr(0, size)};
        text_.remove_prefix(token.text.size());
        return token;
    }

    size_t end_of_word(size_t from) const {
        while (is_in_word(at(from))) {
            ++from;
        }
        return from;
    }

    size_t size_of_blank() const {
        // For MySQL, 1--1 is a subtraction.
        if ((text_.starts_with("--") && (!is_mysql() || at(2) <= ' ')) ||
            (is_mysql() && text_[0] == '#')) {
            return text_.find('\n');
        }
        if (!text_.starts_with("/*")) {
            return static_cast<unsigned char>(text_[0]) <= ' ' ? 1 : 0;
        }
        const bool nests = dialect_ == Client::Npgsql || dialect_ == Client::SqlClient;
        size_t end = 2;
        for (size_t depth = 1; depth != 0 && end < text_.size(); ++end) {
            const std::string_view pair = text_.substr(end, 2);
            if (pair == "*/" || (nests && pair == "/*")) {
                depth = pair == "*/" ? depth - 1 : depth + 1;
                ++end;
            }
        }
        return end;
    }

    // A doubled quote stands for itself.
    size_t end_of_quoted(size_t open, char quote) const {
        size_t end = text_.find(quote, open + 1);
        while (end != kNone && at(end + 1) == quote) {
            end = text_.find(quote, end + 2);
        }
        return end != kNone ? end + 1 : kNone;
    }

    size_t end_with_escapes(size_t open) const {
        for (size_t end = open + 1; end < text_.size(); ++end) {
            const bool is_quote = text_[end] == text_[open];
            if (is_quote && at(end + 1) != text_[open]) {
                return end + 1;
            }
            end += is_quote || text_[end] == '\\' ? 1 : 0;
        }
        return kNone;
    }

    size_t end_of_string(size_t open) const {
        if (open != 0 && dialect_ == Client::Npgsql && contains("Ee", text_.substr(0, 1))) {
            return end_with_escapes(open);
        }
        // For MySQL, whether a backslash escapes is a setting of the server.
        const size_t end = end_of_quoted(open, text_[open]);
        return !is_mysql() || end == end_with_escapes(open) ? end : kNone;
    }

    size_t size_of_literal() const {
        const char first = text_[0];
        if (first == '\'' || (first == '"' && is_mysql())) {
            return end_of_string(0);
        }
        if (contains("NnEeXxBb", text_.substr(0, 1)) && at(1) == '\'') {
            return end_of_string(1);
        }
        if (first == '$' && dialect_ == Client::Npgsql && !absl::ascii_isdigit(at(1))) {
            const size_t close = text_.find('$', 1);
            if (close < end_of_word(1)) {
                const size_t end = text_.find(text_.substr(0, close + 1), close + 1);
                return end != kNone ? end + close + 1 : kNone;
            }
        }
        if (!absl::ascii_isdigit(first) && (first != '.' || !absl::ascii_isdigit(at(1)))) {
            return 0;
        }
        size_t end = 1;
        while (is_in_word(at(end)) || at(end) == '.' ||
               ((at(end) == '-' || at(end) == '+') && absl::ascii_tolower(at(end - 1)) == 'e')) {
            ++end;
        }
        return end;
    }

    std::string_view text_;
    Client dialect_;
};

// Tells the tokens that stand where a value usually does.
class ValuePlaces {
public:
    bool is_value(const StatementScanner::Token& token) {
        constexpr std::array kBeforeValue{"=", "<", ">", "|", "like", "glob", "then", "else"};
        if (token.kind == StatementScanner::Kind::Space) {
            return false;
        }
        const std::string word = to_lower(token.text);
        const bool is_there = follows_operator_ || (is_in_list_ && follows_separator_);
        follows_operator_ = std::ranges::count(kBeforeValue, word) != 0;
        follows_separator_ = word == "(" || word == ",";
        if (token.kind == StatementScanner::Kind::Other && is_in_word(word[0]) && word != "null") {
            is_in_list_ = word == "values" || word == "in";
        }
        return is_there;
    }

private:
    bool follows_operator_ = false;
    bool follows_separator_ = false;
    bool is_in_list_ = false;
};

// Lists of any length come out alike.
class StatementWriter {
public:
    void add(const StatementScanner::Token& token) {
        using enum StatementScanner::Kind;
        if (token.kind == Space) {
            text_ += text_.empty() || text_.back() == ' ' ? "" : " ";
        } else if (token.kind == Literal || (token.kind == Parameter && is_in_list_)) {
            drop_sign();
            if (const std::string_view before = trimmed(text_);
                is_in_list_ && before.ends_with("?,")) {
                text_.resize(before.size() - 2);
            }
            text_ += '?';
        } else {
            is_in_list_ = token.text == "(" ? ends_with_in() : is_in_list_ && token.text == ",";
            text_ += token.text;
            if (token.text == ")") {
                drop_repeated_row();
            }
        }
    }

    std::string finish() const { return std::string(trimmed(text_, " ;")); }

private:
    void drop_sign() {
        const std::string_view before =
            text_.ends_with('-') ? trimmed(std::string_view(text_).substr(0, text_.size() - 1))
                                 : "";
        if (!before.empty() && contains("(,=<>", before.substr(before.size() - 1))) {
            text_.pop_back();
        }
    }

    bool ends_with_in() const {
        constexpr std::string_view kIn = " in";
        const std::string_view text = trimmed(text_);
        return to_lower(text.substr(text.size() - std::min(text.size(), kIn.size()))) == kIn;
    }

    // Of VALUES.
    void drop_repeated_row() {
        const size_t open = text_.rfind('(');
        const std::string_view before = trimmed(std::string_view(text_).substr(0, open));
        if (open != kNone && before.ends_with(text_.substr(open) + ",")) {
            text_.resize(before.size() - 1);
        }
    }

    std::string text_;
    bool is_in_list_ = false;
};

// Such as "orders", "v2" or "Shop.V1.Cart", and unlike a number, a key or an address.
bool is_word_of_route(std::string_view segment) {
    constexpr size_t kLongest = 80;
    constexpr size_t kLongestRun = 20;
    constexpr size_t kMostDigits = 2;
    size_t digits = 0;
    size_t run = 0; // of letters without a word break
    size_t capitals = 0;
    for (const char letter : segment) {
        digits += absl::ascii_isdigit(letter) ? 1 : 0;
        capitals += absl::ascii_isupper(letter) ? 1 : 0;
        run = absl::ascii_islower(letter) ? run + 1 : 0;
        if (run > kLongestRun ||
            (!absl::ascii_isalnum(letter) && !contains("-_.$", {&letter, 1}))) {
            return false;
        }
    }
    const bool looks_random = segment.size() > kLongestRun / 2 && capitals > segment.size() / 3;
    return segment.empty() || (segment.size() <= kLongest && digits <= kMostDigits &&
                               !absl::ascii_isdigit(segment[0]) && !looks_random);
}

} // namespace

std::string without_literals(std::string_view statement, Client dialect) {
    StatementWriter out;
    ValuePlaces places;
    for (StatementScanner scanner(statement, dialect); !scanner.at_end();) {
        StatementScanner::Token token = scanner.next();
        // SQLite takes it for a string if there is no such column.
        if (dialect == Client::Sqlite && places.is_value(token) && token.text.starts_with('"') &&
            !scanner.goes_on_with('.')) {
            token.kind = StatementScanner::Kind::Literal;
        }
        out.add(token);
    }
    return out.finish();
}

std::string with_single_spaces(std::string_view text) {
    std::string single(text);
    absl::RemoveExtraAsciiWhitespace(&single);
    return single;
}

std::string MessageFilter::of_quoting(std::string_view message) {
    constexpr size_t kMostKnown = 64;
    constexpr size_t kStart = 24;
    std::string kept = without_quotations(message);
    const std::string start(message.substr(0, kStart));
    if (kept != message && std::ranges::count(starts_, start) == 0) {
        if (starts_.size() == kMostKnown) {
            starts_.pop_front();
        }
        starts_.push_back(start);
    }
    return kept;
}

std::string MessageFilter::of_other(std::string_view message) const {
    size_t first = kNone;
    for (const std::string& start : starts_) {
        first = std::min(first, message.find(start));
    }
    return first == kNone
               ? std::string(message)
               : std::string(message.substr(0, first)) + without_quotations(message.substr(first));
}

std::string without_quotations(std::string_view message) {
    const size_t start =
        std::min({message.find_first_of("'\"`"), message.find("=("), message.find("://")});
    return start == kNone ? std::string(message) : std::string(message.substr(0, start)) + "…";
}

std::string PathTemplates::of(std::string_view host, std::string_view path_and_query) {
    // With more after one start, they are names of things.
    constexpr size_t kMostWords = 32;
    constexpr size_t kMostStarts = 20'000;
    if (words_.size() >= kMostStarts) {
        words_.clear();
    }
    std::string whole(host);
    const std::string_view path = path_and_query.substr(0, path_and_query.find_first_of("?#"));
    for (const std::string& segment : split(path.substr(path.starts_with('/') ? 1 : 0), '/')) {
        bool stays = is_word_of_route(segment);
        if (stays) {
            auto& known = words_[whole];
            stays = known.contains(segment) ||
                    (known.size() < kMostWords && known.insert(segment).second);
        }
        whole.append("/").append(stays ? segment : "{id}");
    }
    return whole.size() == host.size() ? whole + "/" : whole;
}

} // namespace clrscope::capture
