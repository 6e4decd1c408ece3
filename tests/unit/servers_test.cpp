// What other programs and the system ask of clrscope.

#include "fixtures.h"

#include "formats/push_parts.h"
#include "os/permissions.h"

namespace clrscope::test {
namespace {

using namespace formats;

TEST(PushParts, KeepToTheLimitsAndHaveEachSampleOnce) {
    for_all([] {
        const profile::Analysis analysis(pick_profile(), {});
        const PartLimits limits{pick(1, 6), pick(150, 500)};
        uint64_t total = 0;
        std::set<Nanos> milliseconds;
        for (const ExportPart& part : split_into_parts(analysis, limits)) {
            size_t samples = 0;
            for (const auto& [thread, pieces] : part.pieces) {
                samples += pieces.size();
                for (const Piece& piece : pieces) {
                    total += piece.weight;
                }
            }
            EXPECT_LE(samples, limits.samples);
            EXPECT_TRUE(samples == 1 || pprof_of(analysis, {}, part).size() <= limits.bytes);
            EXPECT_TRUE(milliseconds.insert(part.delay / kMillisecond).second);
        }
        EXPECT_EQ(total, analysis.total());
    });
}

TEST(Yama, EachScopeHasItsOwnCure) {
    EXPECT_FALSE(os::refusal_by_yama(0, false) || os::refusal_by_yama(1, true) ||
                 os::refusal_by_yama(2, true));
    for (const long scope : {1, 2, 3}) {
        const os::Refusal refusal = os::refusal_by_yama(scope, scope == 3).value_or(os::Refusal());
        EXPECT_EQ(refusal.fix.find("CAP_SYS_PTRACE") != std::string::npos, scope < 3);
        EXPECT_EQ(refusal.fix.find("reboot") != std::string::npos, scope == 3);
        EXPECT_EQ(refusal.spares_runtime, scope == 1);
    }
}

} // namespace
} // namespace clrscope::test
