#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace clrscope {

// Its text goes to the user as it is, so it names the cause and the next step.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

class UsageError : public Error {
public:
    using Error::Error;
};

template <class... Args> [[noreturn]] void fail(fmt::format_string<Args...> text, Args&&... args) {
    throw Error(fmt::format(text, std::forward<Args>(args)...));
}

inline std::string errno_text(int number = errno) {
    return std::generic_category().message(number);
}

} // namespace clrscope
