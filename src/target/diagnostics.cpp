#include "target/diagnostics.h"

#include "base/short_text.h"
#include "base/system.h"
#include "os/descriptors.h"
#include "os/waiting.h"
#include "support/text.h"
#include "wire/launch.h"
#include "wire/protocol.h"

#include <filesystem>

namespace clrscope::target {
namespace {

constexpr std::string_view kMagic{"DOTNET_IPC_V1\0", 14};
constexpr size_t kHeaderSize = 20;

// The command set in the low byte, and the command in the high one.
constexpr uint16_t kWriteDump = 0x0101;
constexpr uint16_t kAttachProfiler = 0x0103;
constexpr uint16_t kResumeRuntime = 0x0104;
constexpr uint16_t kEnvironment = 0x0204;
constexpr uint16_t kProcessInfo2 = 0x0404;
constexpr uint16_t kSucceeded = 0x00FF;

struct Reply {
    bool succeeded;
    std::string payload; // with what follows it
};

// A few commands go on after their reply, which tells for how many bytes.
size_t whole_size(uint16_t command, const std::string& reply) {
    constexpr size_t kLargest = size_t{16} << 20U;
    ByteReader in(bytes_of(reply));
    in.take(kMagic.size());
    const size_t size = std::max<size_t>(in.fixed<uint16_t>(), kHeaderSize);
    const bool goes_on = in.fixed<uint16_t>() == kSucceeded && command == kEnvironment;
    in.fixed<uint16_t>();
    return size + (goes_on ? std::min<size_t>(in.fixed<uint32_t>(), kLargest) : 0);
}

std::optional<Reply> exchange(const Fd& socket, uint16_t command, Bytes payload, Nanos limit) {
    const Nanos deadline = monotonic_now() + limit;
    ByteWriter request;
    request.raw(bytes_of(kMagic));
    request.fixed(static_cast<uint16_t>(kHeaderSize + payload.size()));
    request.fixed(command);
    request.fixed(uint16_t{0});
    request.raw(payload);
    os::send_at_once(socket, request.bytes());

    std::string reply;
    while (os::wait_readable(socket, deadline)) {
        std::array<char, 4096> buffer{};
        const ssize_t got = read(socket.get(), buffer.data(), buffer.size());
        if (got <= 0) {
            break;
        }
        reply.append(buffer.data(), static_cast<size_t>(got));
        ByteReader header(bytes_of(reply));
        const bool marked = text_of(header.take(kMagic.size())) == kMagic;
        header.fixed<uint16_t>();
        const auto outcome = header.fixed<uint16_t>();
        if (reply.size() >= whole_size(command, reply)) {
            return marked ? std::optional(Reply{outcome == kSucceeded, reply.substr(kHeaderSize)})
                          : std::nullopt;
        }
    }
    return std::nullopt;
}

// A count of UTF-16 units, the last of them zero.
std::string take_string(ByteReader& reader) {
    std::u16string units;
    for (ByteReader in(reader.take(uint64_t{reader.fixed<uint32_t>()} * 2));
         in.remaining() > sizeof(char16_t);) {
        units += in.fixed<char16_t>();
    }
    return to_utf8(units);
}

void put_path(ByteWriter& out, const std::string& path) {
    const std::u16string units = std::filesystem::path(path).u16string();
    out.fixed(static_cast<uint32_t>(units.size() + 1));
    out.raw({reinterpret_cast<const uint8_t*>(units.c_str()), (units.size() + 1) * 2});
}

std::string diagnostics_name(const os::Process& target) {
    return kIsWindows
               ? fmt::format("dotnet-diagnostic-{}", target.own_pid)
               : fmt::format("dotnet-diagnostic-{}-{}-socket", target.own_pid, target.start_ticks);
}

} // namespace

bool is_socket_path_too_long(const os::SocketFolder& folder) {
    return folder.own_path(diagnostics_name(folder.process())).size() >
           os::SocketFolder::kLongestPath;
}

Fd connect_to_diagnostics(const os::SocketFolder& folder) {
    const os::Process& target = folder.process();
    // A runtime that cannot accept a connection tries again without a pause, for ever.
    if (os::descriptor_shortage(target, 1).limit != 0) {
        return {};
    }
    Fd socket = folder.connect(diagnostics_name(target).substr(
        0, elapsed(folder.own_path("").size(), os::SocketFolder::kLongestPath)));
    if (socket || target.socket_only) {
        return socket;
    }
    // In a time namespace, or without the kernel's own figure, the process has another idea of when
    // it started.
    const std::string prefix = fmt::format("dotnet-diagnostic-{}-", target.own_pid);
    for (const std::string& name : folder.names()) {
        if (!socket && name.starts_with(prefix)) {
            socket = folder.connect(name);
        }
    }
    return socket;
}

std::optional<os::Process> ask_who(const std::string& socket, Nanos limit) {
    const std::vector<std::string> words = split(base_name(socket), '-');
    const Fd first = os::connect_to_socket(socket);
    const auto peer = os::peer_of_socket(first);
    if (words.size() != 5 || words[1] != "diagnostic" || !peer) {
        return std::nullopt;
    }
    const auto about = exchange(first, kProcessInfo2, {}, limit);
    const auto environment =
        about ? exchange(os::connect_to_socket(socket), kEnvironment, {}, limit) : std::nullopt;
    if (!about || !environment) {
        return std::nullopt;
    }
    os::SocketOnly alone{std::filesystem::absolute(socket).string(), peer->pid, {}};
    ByteReader entries(bytes_of(environment->payload));
    entries.take(6); // their size, and a spare field
    for (auto count = entries.fixed<uint32_t>(); count > 0 && entries.ok(); --count) {
        const std::string entry = take_string(entries);
        const size_t equals = entry.find('=');
        alone.variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
    }
    os::Process target;
    target.own_pid = static_cast<pid_t>(std::strtol(words[2].c_str(), nullptr, 10));
    target.pid = peer->pid != 0 ? peer->pid : target.own_pid;
    target.user = peer->user;
    target.start_ticks = std::strtoull(words[3].c_str(), nullptr, 10);
    ByteReader facts(bytes_of(about->payload));
    facts.take(24); // process id, cookie
    target.arguments = split(take_string(facts), ' ');
    target.socket_only = std::make_shared<const os::SocketOnly>(std::move(alone));
    return target;
}

std::optional<std::string> ask_runtime_version(const Fd& socket, Nanos limit) {
    const auto reply = exchange(socket, kProcessInfo2, {}, limit);
    if (!reply) {
        return std::nullopt;
    }
    ByteReader reader(bytes_of(reply->payload));
    reader.take(24); // process id, cookie
    for (int skipped = 0; skipped < 4; ++skipped) {
        take_string(reader); // command line, system, architecture, entry assembly
    }
    const std::string version = take_string(reader);
    return reply->succeeded ? version.substr(0, version.find('+')) : "";
}

std::optional<clr::HResult> ask_to_attach(const Fd& socket, const clr::Guid& profiler,
                                          const std::string& library, Bytes client_data,
                                          Nanos limit) {
    ByteWriter payload;
    payload.fixed(static_cast<uint32_t>(limit / kMillisecond));
    payload.fixed(profiler);
    put_path(payload, library);
    payload.fixed(static_cast<uint32_t>(client_data.size()));
    payload.raw(client_data);
    const auto reply = exchange(socket, kAttachProfiler, payload.bytes(), limit);
    return reply ? std::optional(ByteReader(bytes_of(reply->payload)).fixed<clr::HResult>())
                 : std::nullopt;
}

void skip_introduction(const Fd& socket, Nanos limit) {
    std::array<char, 34> introduction{}; // a mark, a cookie, the process id and a spare field
    const Nanos deadline = monotonic_now() + limit;
    for (size_t left = introduction.size(); left != 0 && os::wait_readable(socket, deadline);) {
        const ssize_t got = read(socket.get(), introduction.data(), left);
        left = got > 0 ? left - static_cast<size_t>(got) : 0;
    }
}

void ask_to_resume(const Fd& socket, Nanos limit) {
    exchange(socket, kResumeRuntime, {}, limit);
}

bool ask_for_dump(const Fd& socket, const std::string& path, Nanos limit) {
    constexpr uint32_t kWithHeap = 2;
    ByteWriter payload;
    put_path(payload, path);
    payload.fixed(kWithHeap);
    payload.fixed(uint32_t{0});
    const auto reply = exchange(socket, kWriteDump, payload.bytes(), limit);
    return reply && reply->succeeded;
}

bool is_switched_on(const std::optional<std::string>& value) {
    return value && std::strtoul(value->c_str(), nullptr, 16) != 0;
}

bool is_main_slot_given_away(const VariableReader& variable) {
    return std::ranges::any_of(std::array{"CORECLR_", "DOTNET_"}, [&](const std::string& prefix) {
        const auto value = [&](const std::string& name) {
            const auto own = variable(prefix + name);
            return own ? own : variable("CORECLR_" + name);
        };
        return is_switched_on(value("ENABLE_PROFILING")) &&
               value("PROFILER") != wire::kMainClassText;
    });
}

std::string disabling_variable(const VariableReader& variable) {
    for (const std::string_view name : {"EnableDiagnostics", "EnableDiagnostics_Profiler"}) {
        for (const std::string_view prefix : {"DOTNET_", "COMPlus_"}) {
            const std::string whole = fmt::format("{}{}", prefix, name);
            if (const auto value = variable(whole)) {
                if (value == "0") {
                    return whole + "=0";
                }
                break;
            }
        }
    }
    return "";
}

} // namespace clrscope::target
