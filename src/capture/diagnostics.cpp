#include "capture/diagnostics.h"

#include "base/short_text.h"
#include "base/unix_socket.h"
#include "capture/link.h"
#include "support/text.h"

#include <fcntl.h>

#include <filesystem>

namespace clrscope::capture {
namespace {

constexpr std::string_view kMagic{"DOTNET_IPC_V1\0", 14};
constexpr size_t kHeaderSize = 20;

// The command set in the low byte, and the command in the high one.
constexpr uint16_t kWriteDump = 0x0101;
constexpr uint16_t kAttachProfiler = 0x0103;
constexpr uint16_t kProcessInfo2 = 0x0404;
constexpr uint16_t kSucceeded = 0x00FF;

struct Reply {
    bool succeeded;
    std::string payload;
};

std::optional<Reply> exchange(const Fd& socket, uint16_t command, Bytes payload, Nanos limit) {
    const Nanos deadline = monotonic_now() + limit;
    ByteWriter request;
    request.raw(bytes_of(kMagic));
    request.fixed(static_cast<uint16_t>(kHeaderSize + payload.size()));
    request.fixed(command);
    request.fixed(uint16_t{0});
    request.raw(payload);
    send(socket.get(), request.bytes().data(), request.size(), MSG_NOSIGNAL);

    std::string reply;
    while (wait_readable(socket, deadline)) {
        std::array<char, 4096> buffer{};
        const ssize_t got = recv(socket.get(), buffer.data(), buffer.size(), 0);
        if (got <= 0) {
            break;
        }
        reply.append(buffer.data(), static_cast<size_t>(got));
        ByteReader header(bytes_of(reply));
        const bool marked = text_of(header.take(kMagic.size())) == kMagic;
        const size_t size = header.fixed<uint16_t>();
        const auto outcome = header.fixed<uint16_t>();
        if (reply.size() >= std::max(size, kHeaderSize)) {
            return marked ? std::optional(Reply{outcome == kSucceeded, reply.substr(kHeaderSize)})
                          : std::nullopt;
        }
    }
    return std::nullopt;
}

// A count of UTF-16 units, the last of them zero.
Bytes take_string(ByteReader& reader) {
    return reader.take(uint64_t{reader.fixed<uint32_t>()} * 2);
}

void put_path(ByteWriter& out, const std::string& path) {
    const std::u16string units = std::filesystem::path(path).u16string();
    out.fixed(static_cast<uint32_t>(units.size() + 1));
    out.raw({reinterpret_cast<const uint8_t*>(units.c_str()), (units.size() + 1) * 2});
}

} // namespace

SocketFolder::SocketFolder(const Target& target)
    : target_(&target), path_(target.variable("TMPDIR").value_or("")) {
    if (path_.empty()) {
        path_ = "/tmp";
    }
    constexpr int kFlags = O_PATH | O_DIRECTORY;
    folder_ = path_.starts_with('/') ? target.root().open(path_, kFlags)
                                     : FileRoot().open(target.proc_path("cwd/" + path_), kFlags);
}

std::string SocketFolder::own_path(std::string_view name) const {
    return std::filesystem::path(path_) / name;
}

Fd SocketFolder::connect(std::string_view name) const {
    Fd socket = connect_unix(fmt::format("{}/{}", path_through(folder_), name));
    const auto peer = peer_of(socket);
    return peer && peer->pid == target_->pid ? std::move(socket) : Fd();
}

Fd SocketFolder::connect_to_diagnostics() const {
    const std::string prefix = fmt::format("dotnet-diagnostic-{}-", target_->own_pid);
    Fd socket = connect(fmt::format("{}{}-socket", prefix, target_->start_ticks));
    // In a time namespace, or without /proc, the process has another idea of when it started.
    std::error_code error;
    for (std::filesystem::directory_iterator item(path_through(folder_), error);
         !socket && item != end(item); item.increment(error)) {
        if (const std::string name = item->path().filename(); name.starts_with(prefix)) {
            socket = connect(name);
        }
    }
    return socket;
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
    std::string version;
    for (ByteReader units(take_string(reader)); units.peek() != 0 && units.peek() != '+';) {
        version += static_cast<char>(units.fixed<uint16_t>());
    }
    return reply->succeeded ? version : "";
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

bool ask_for_dump(const Fd& socket, const std::string& path, Nanos limit) {
    constexpr uint32_t kWithHeap = 2;
    ByteWriter payload;
    put_path(payload, path);
    payload.fixed(kWithHeap);
    payload.fixed(uint32_t{0});
    const auto reply = exchange(socket, kWriteDump, payload.bytes(), limit);
    return reply && reply->succeeded;
}

std::string
disabling_variable(const std::function<std::optional<std::string>(const std::string&)>& variable) {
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

} // namespace clrscope::capture
