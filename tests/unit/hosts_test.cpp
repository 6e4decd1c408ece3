#include "os/process.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace clrscope::os {
namespace {

TEST(ContainerId, IsTheInnermostOfEachRuntime) {
    const std::string outer(64, 'a');
    const std::string inner = "0123456789ab" + std::string(52, 'c');
    const std::string task(32, 'd');
    for (const std::string& groups :
         {"0::/system.slice/docker-" + inner + ".scope\n",
          "5:cpu:/\n4:memory:/docker/" + inner + "\n0::/\n",
          "0::/machine.slice/libpod-" + inner + ".scope/container\n",
          fmt::format("1:cpu:/ecs/{}/{}", task, inner),
          fmt::format("0::/docker/{}/kubepods/pod12-34/cri-containerd-{}.scope\n", outer, inner)}) {
        EXPECT_EQ(container_in(groups), "0123456789ab") << groups;
    }
    EXPECT_EQ(container_in(fmt::format("1:cpu:/ecs/{0}/{0}-1234567890\n", task)),
              task + "-1234567890");
    EXPECT_EQ(container_in("0::/user.slice/user-1000.slice/session-2.scope\n"), "");
}

} // namespace
} // namespace clrscope::os
