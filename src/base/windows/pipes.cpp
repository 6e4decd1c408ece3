#include "base/windows/pipes.h"

#include "base/windows/queries.h"

#include <array>

namespace clrscope {

OwnedHandle make_private_pipe(const char* path, bool is_first, uint32_t flags) {
    // What an agent has sent stays here after its process has ended.
    constexpr DWORD kRoom = 4U << 20U;
    const Identity user(GetCurrentProcess(), TokenUser);
    const Identity level(GetCurrentProcess(), TokenIntegrityLevel);
    alignas(ACL) std::array<std::array<char, 256>, 2> room{};
    auto* users = reinterpret_cast<ACL*>(room[0].data());
    auto* levels = reinterpret_cast<ACL*>(room[1].data());
    SECURITY_DESCRIPTOR rights{};
    if (user.sid() == nullptr || level.sid() == nullptr ||
        InitializeAcl(users, room[0].size(), ACL_REVISION) == 0 ||
        InitializeAcl(levels, room[1].size(), ACL_REVISION) == 0 ||
        AddAccessAllowedAce(users, ACL_REVISION, FILE_ALL_ACCESS, user.sid()) == 0 ||
        AddMandatoryAce(levels, ACL_REVISION, 0,
                        SYSTEM_MANDATORY_LABEL_NO_READ_UP | SYSTEM_MANDATORY_LABEL_NO_WRITE_UP,
                        level.sid()) == 0 ||
        InitializeSecurityDescriptor(&rights, SECURITY_DESCRIPTOR_REVISION) == 0 ||
        SetSecurityDescriptorDacl(&rights, TRUE, users, FALSE) == 0 ||
        SetSecurityDescriptorSacl(&rights, TRUE, levels, FALSE) == 0) {
        return {};
    }
    SECURITY_ATTRIBUTES security{sizeof security, &rights, FALSE};
    return OwnedHandle(CreateNamedPipeA(
        path, PIPE_ACCESS_DUPLEX | flags | (is_first ? FILE_FLAG_FIRST_PIPE_INSTANCE : 0),
        PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES, kRoom, kRoom, 0,
        &security));
}

// A server makes its next instance only after a client has taken the last one.
OwnedHandle connect_to_pipe(const char* path, uint32_t flags) {
    const Nanos deadline = monotonic_now() + kSecond;
    while (std::string_view(path).starts_with(kPipeFolder)) {
        OwnedHandle pipe(CreateFileA(path, GENERIC_READ | GENERIC_WRITE, 0, nullptr, OPEN_EXISTING,
                                     flags | SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION,
                                     nullptr));
        if (pipe || GetLastError() != ERROR_PIPE_BUSY || monotonic_now() > deadline) {
            return pipe;
        }
        WaitNamedPipeA(path, 100);
    }
    return {};
}

int server_of_pipe(void* pipe) {
    ULONG pid = 0;
    return GetNamedPipeServerProcessId(pipe, &pid) != 0 ? static_cast<int>(pid) : 0;
}

bool is_of_own_user(int pid) {
    const OwnedHandle process(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid));
    const Identity own(GetCurrentProcess(), TokenUser);
    const Identity other(process.handle(), TokenUser);
    return own.sid() != nullptr && other.sid() != nullptr && EqualSid(own.sid(), other.sid()) != 0;
}

} // namespace clrscope
