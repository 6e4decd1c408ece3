#pragma once

#include <string>

namespace clrscope::runtime {

// A distribution builds its runtime's DAC on its own glibc, which may be newer than clrscope's.
// This edits the bytes of such a library, so that it takes the older version of each function that
// is not here in the version that it asks for. It leaves alone what it cannot read.
void accept_older_symbols(std::string& library);

} // namespace clrscope::runtime
