#pragma once

#include <csignal>
#include <string>

namespace clrscope::serve {

// Starts $BROWSER, or on a desktop xdg-open, with this signal mask. False if there is neither.
bool open_browser(const std::string& address, const sigset_t& mask);

} // namespace clrscope::serve
