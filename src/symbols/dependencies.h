#pragma once

#include "os/files.h"
#include "symbols/frame.h"

#include <map>

namespace clrscope::symbols {

// Tells the assemblies of a program's projects from those of its NuGet packages, by the deps.json
// files that the build leaves beside them.
class Dependencies {
public:
    Origin origin_of(const std::string& assembly, const os::FileRoot& root);

private:
    using Origins = std::map<std::string, Origin>; // by the name of the file

    std::map<std::string, Origins> folders_;
};

} // namespace clrscope::symbols
