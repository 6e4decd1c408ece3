#pragma once

#include "base/windows/handle.h"

#include <string_view>

namespace clrscope {

constexpr std::string_view kPipeFolder = R"(\\.\pipe\)";

// A further instance of a pipe that only this user can open, and only from this machine. If this
// process is elevated, the other must be too. The first fails if the name is taken. `flags` are
// those of a file.
OwnedHandle make_private_pipe(const char* path, bool is_first, uint32_t flags);
// Its server gets no right to act as this user.
OwnedHandle connect_to_pipe(const char* path, uint32_t flags);
// Zero if it is not known.
int server_of_pipe(void* pipe);
bool is_of_own_user(int pid);

} // namespace clrscope
