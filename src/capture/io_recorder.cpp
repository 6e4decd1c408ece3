#include "capture/io_recorder.h"

#include "support/text.h"

namespace clrscope::capture {
namespace {

using namespace profile;
using wire::Io;
using wire::IoStep;

// Of each kind. Every text is a function of the recording.
constexpr size_t kMostTexts = 10'000;
constexpr size_t kLongestText = 4000;
constexpr size_t kMostRawTexts = 57'000;
constexpr size_t kMostHeld = 100'000;
constexpr Nanos kLongestReading = 60 * kSecond;
// Shorter ones exhaust no pool, and would double the rows.
constexpr Nanos kShortestHold = 10 * kMillisecond;

std::string utf8_of(Bytes utf16) {
    std::u16string wide(utf16.size() / sizeof(char16_t), u'\0');
    std::copy_n(utf16.begin(), wide.size() * sizeof(char16_t),
                reinterpret_cast<uint8_t*>(wide.data()));
    return to_utf8(wide);
}

IoKind kind_of_io(Io io) {
    return io == Io::Redis ? IoKind::Redis : io == Io::Http ? IoKind::Http : IoKind::Sql;
}

} // namespace

LocationId IoRecorder::label(IoKind kind, const std::string& text) {
    auto& known = labels_[index_of(kind)];
    const std::string name =
        known.size() < kMostTexts || known.contains(text) ? text : std::string(kOtherText);
    const auto [place, is_new] = known.try_emplace(name);
    if (is_new) {
        place->second = context_.builder->marker(
            fmt::format("[{}] {}", kIoKindNames[index_of(kind)], printable(name, kLongestText)));
    }
    return place->second;
}

std::string IoRecorder::http_text(Bytes payload, uint64_t method) {
    constexpr int kHttpPort = 80;
    constexpr int kHttpsPort = 443;
    ByteReader fields(payload);
    const std::string scheme = utf8_of(wire::take_wide_text(fields));
    std::string host = utf8_of(wire::take_wide_text(fields));
    const auto port = fields.fixed<int32_t>();
    const std::string path = utf8_of(wire::take_wide_text(fields));
    host = contains(host, ":") && !host.starts_with('[') ? "[" + host + "]" : host;
    host += port == (scheme == "https" ? kHttpsPort : kHttpPort) ? "" : fmt::format(":{}", port);
    std::string text;
    for (; method != 0; method >>= CHAR_BIT) {
        text += static_cast<char>(method & UINT8_MAX);
    }
    host = scheme + "://" + host;
    return text + (text.empty() ? "" : " ") +
           (keeps_literals_ ? host + path : paths_.of(host, path));
}

LocationId IoRecorder::label_of(Io io, const Note& note, uint64_t detail) {
    if (by_raw_text_.size() >= kMostRawTexts) {
        by_raw_text_.clear();
    }
    const auto [place, is_new] =
        by_raw_text_.try_emplace(absl::HashOf(io, detail, text_of(note.blob)));
    if (!is_new) {
        return place->second;
    }
    std::string text = io == Io::Http ? http_text(note.blob, detail) : utf8_of(note.blob);
    if (io == Io::Commit || io == Io::Rollback) {
        text = io == Io::Commit ? "COMMIT" : "ROLLBACK";
    } else if (io == Io::Open) {
        text = kOpenText;
    } else if (io == Io::Redis) {
        // A program can pass a whole line as a command's name.
        text.erase(std::min(text.find(' '), text.size()));
    } else if (io != Io::Http) {
        text = keeps_literals_ ? with_single_spaces(text)
                               : without_literals(text, static_cast<clr::bcl::Client>(detail));
    }
    return place->second = label(kind_of_io(io), text.empty() ? std::string(kBatchText) : text);
}

void IoRecorder::on_start(const Note& note, ByteReader& fields) {
    const auto io = static_cast<Io>(fields.varint());
    const uint64_t key = fields.varint();
    const uint64_t parent = fields.varint();
    const uint64_t detail = fields.varint();
    if (io == Io::Connect || io > Io::Http) {
        return start_part(io, note, key, parent);
    }
    if (const auto earlier = open_.find(key); earlier != open_.end()) {
        if (io == Io::Redis) {
            return; // it is sent again, to another server
        }
        earlier->second.row.is_unfinished = earlier->second.returned == 0;
        write(earlier, earlier->second.returned != 0 ? earlier->second.returned : note.time);
    }
    Open open{{note.time, note.thread,
               context_.stacks->of_operation(note.stack, label_of(io, note, detail)), 0,
               kind_of_io(io)},
              io,
              fields.varint(),
              parent};
    if (io == Io::Open) {
        open.row.role = IoRole::Open;
        open.are_connects_unseen = detail == wire::kConnectsUnseen;
        open.row.pool = pools_.try_emplace(parent, pools_.size() + 1).first->second;
    }
    open_[key] = std::move(open);
}

// It mostly follows at once on the same thread. Otherwise a pool has room again, and serves the
// first that waits. For a client without probes, a name lookup or a socket stands for it.
IoRecorder::Opens::iterator IoRecorder::open_for_connect(Io io, const Note& note) {
    constexpr Nanos kAtOnce = 500 * kMillisecond;
    const auto is_own = [&](const Operation& row) {
        return row.thread == note.thread && note.time - row.time < kAtOnce;
    };
    const auto fits = [&](const Open& open) {
        return open.row.role == IoRole::Open &&
               (io == Io::Connect || (open.are_connects_unseen && is_own(open.row)));
    };
    const auto rank = [&](const Opens::value_type& entry) {
        const Operation& row = entry.second.row;
        return std::tuple(!fits(entry.second), row.connections != 0, !is_own(row),
                          is_own(row) ? ~row.time : row.time);
    };
    const auto found = std::ranges::min_element(open_, {}, rank);
    return found != open_.end() && fits(found->second) ? found : open_.end();
}

void IoRecorder::start_part(Io io, const Note& note, uint64_t key, uint64_t parent) {
    const auto outer = parts_.find(parent);
    const auto whole = open_.find(outer != parts_.end() ? outer->second.whole : parent);
    if (io == Io::Connect || whole == open_.end() || whole->second.io != Io::Http) {
        // All that follows belongs to the connect, such as the loading of types.
        if (const auto open = open_for_connect(io, note);
            open != open_.end() && std::exchange(open->second.row.connections, 1) == 0) {
            open->second.row.queue = elapsed(open->second.row.time, note.time);
        }
        return;
    }
    if (key == 0) {
        return;
    }
    whole->second.parts.push_back(key);
    if (io == Io::Socket) {
        whole->second.row.connections = 1;
    }
    parts_[key] = {whole->first,
                   io == Io::Dns   ? &Operation::dns
                   : io == Io::Tls ? &Operation::tls
                                   : &Operation::connect,
                   note.time};
}

// A request that a handler makes inside another takes the activity id away from that. The outer
// one's later events have the id of its parent.
IoRecorder::Opens::iterator IoRecorder::http_request(uint64_t key) {
    if (const auto own = open_.find(key); own != open_.end()) {
        return own;
    }
    auto newest = open_.end();
    for (auto each = open_.begin(); each != open_.end(); ++each) {
        if (each->second.may_be_outer && each->second.parent == key &&
            (newest == open_.end() || each->second.row.time > newest->second.row.time)) {
            newest = each;
        }
    }
    return newest;
}

void IoRecorder::on_step(const Note& note, ByteReader& fields) {
    const auto step = static_cast<IoStep>(fields.varint());
    const uint64_t key = fields.varint();
    const uint64_t detail = fields.varint();
    const Address stack_pointer = fields.varint();
    if (const auto part = parts_.find(key); part != parts_.end() && step <= IoStep::Failed) {
        if (const auto whole = open_.find(part->second.whole); whole != open_.end()) {
            whole->second.row.*part->second.sum +=
                elapsed(std::exchange(part->second.start, kNever), note.time);
        }
        return;
    }
    if (step == IoStep::Closed) {
        give_back(key, note.time);
    }
    const auto found = step >= IoStep::LeftQueue ? http_request(key) : open_.find(key);
    if (found == open_.end()) {
        return;
    }
    Open& open = found->second;
    const bool is_given_up = step == IoStep::Closed && open.io == Io::Open;
    if (step == IoStep::Failed || step == IoStep::WillFail || is_given_up) {
        open.row.failures = 1;
    }
    if (step == IoStep::LeftQueue) {
        open.row.queue += detail;
    } else if (step == IoStep::Closed && open.returned != 0) {
        open.row.reading = elapsed(open.returned, note.time);
        write(found, note.time);
    } else if (is_given_up || (step != IoStep::Closed && step != IoStep::WillFail)) {
        open.row.is_blocking =
            detail != 0 || (stack_pointer != 0 && note.thread == open.row.thread &&
                            stack_pointer == open.stack_pointer);
        on_end(found, key, note.time);
    }
}

void IoRecorder::on_end(Opens::iterator open, uint64_t key, Nanos time) {
    const Open& own = open->second;
    if (own.io == Io::Query && own.row.failures == 0) {
        open->second.returned = time;
        return;
    }
    if (own.io == Io::Open && own.row.failures == 0 && held_.size() < kMostHeld) {
        held_[key] = {.time = time,
                      .thread = own.row.thread,
                      .stack = own.row.stack,
                      .role = IoRole::Hold,
                      .pool = own.row.pool};
    }
    if (own.io == Io::Http) {
        for (auto& [other_key, other] : open_) {
            other.may_be_outer =
                other.may_be_outer || (other.io == Io::Http && other.parent == own.parent &&
                                       other.row.time < own.row.time);
        }
    }
    write(open, time);
}

void IoRecorder::write(Opens::iterator open, Nanos end) {
    Operation row = open->second.row;
    row.duration = std::max<Nanos>(elapsed(row.time, end), 1);
    for (const uint64_t key : open->second.parts) {
        if (const auto part = parts_.extract(key)) {
            row.*part.mapped().sum += elapsed(part.mapped().start, end);
        }
    }
    if (row.role != IoRole::Open) {
        row.queue = elapsed(row.dns + row.connect + row.tls, std::min(row.queue, row.duration));
    } else {
        row.queue = row.connections != 0 ? std::min(row.queue, row.duration) : row.duration;
        row.connect = row.duration - row.queue;
    }
    context_.builder->writer().add(row);
    open_.erase(open);
}

void IoRecorder::give_back(uint64_t key, Nanos time) {
    if (auto node = held_.extract(key)) {
        node.mapped().duration = elapsed(node.mapped().time, time);
        if (node.mapped().duration >= kShortestHold) {
            context_.builder->writer().add(node.mapped());
        }
    }
}

void IoRecorder::on_file(const Note& note, Io io, Nanos start, ByteReader& fields) {
    constexpr std::array<std::string_view, 4> kVerbs{"open", "read", "write", "flush"};
    const size_t verb = index_of(io) - index_of(Io::OpenFile);
    Operation row{.time = start, .thread = note.thread, .kind = IoKind::File, .is_blocking = true};
    row.count = fields.varint32();
    row.duration = std::max<Nanos>(fields.varint(), 1);
    row.failures = fields.varint32();
    if (verb >= kVerbs.size() || row.count == 0) {
        return fields.fail();
    }
    row.stack = context_.stacks->of_operation(
        note.stack, label(IoKind::File, fmt::format("{} {}", kVerbs[verb], text_of(note.blob))));
    context_.builder->writer().add(row);
}

void IoRecorder::give_up(Nanos now) {
    for (auto each = open_.begin(); each != open_.end();) {
        const auto own = each++;
        if (own->second.returned != 0 && elapsed(own->second.returned, now) > kLongestReading) {
            write(own, own->second.returned);
        }
    }
}

void IoRecorder::finish(Nanos now) {
    give_up(kNever);
    for (auto each = open_.begin(); each != open_.end();) {
        const auto own = each++;
        own->second.row.is_unfinished = true;
        write(own, now);
    }
    for (auto& [key, row] : std::exchange(held_, {})) {
        row.is_unfinished = true;
        row.duration = elapsed(row.time, now);
        context_.builder->writer().add(row);
    }
}

} // namespace clrscope::capture
