#pragma once

#include "support/error.h"

#include <google/protobuf/message_lite.h>

namespace clrscope::formats {

inline std::string serialized(const google::protobuf::MessageLite& message) {
    if (message.ByteSizeLong() > INT32_MAX) {
        fail("this needs more than the 2 GB that a protobuf message can have. Narrow it with "
             "--from, --to or --thread.");
    }
    return message.SerializeAsString();
}

} // namespace clrscope::formats
