#include "profile/start_up.h"

#include "clr/purposes.h"

#include <numeric>

namespace clrscope::profile {
namespace {

namespace purpose = clr::purpose;

constexpr auto kParts = std::to_array<std::pair<std::string_view, StartUp::Part>>({
    {purpose::kTieredCompilation, StartUp::Optimising},
    {purpose::kProfileProbe, StartUp::Optimising},
    {purpose::kOnStackReplacement, StartUp::Optimising},
    {purpose::kTypeLoading, StartUp::Types},
    {purpose::kMethodPreparation, StartUp::Types},
    {purpose::kReadyToRunFixup, StartUp::Types},
    {purpose::kInterfaceDispatch, StartUp::Types},
    {purpose::kAssemblyLoading, StartUp::Assemblies},
    {purpose::kLibraryLoading, StartUp::Assemblies},
    {purpose::kStaticInitialisation, StartUp::StaticConstructors},
    {purpose::kStartUp, StartUp::Runtime},
});

} // namespace

bool compiles_generated_code(const Function& function) {
    return function.name.starts_with(kJitPrefix) &&
           function.name.substr(kJitPrefix.size()).starts_with(symbols::kDynamicPrefix);
}

StartUp::StartUp(const Analysis& analysis) {
    if (!analysis.is_sampled_time() || analysis.metric().has_blocked_time) {
        return;
    }
    running = analysis.total();
    // The innermost purpose decides, so each sample counts once.
    Table<NodeId, uint64_t*> sums(analysis.tree.nodes.size());
    analysis.tree.nodes.for_each([&](NodeId id, const Node& node) {
        if (id == NodeId::Root) {
            return;
        }
        const Function& function = analysis.profile.functions[node.function];
        uint64_t*& sum = sums[id] = sums[node.parent];
        if (compiles_generated_code(function)) {
            sum = &generated;
        } else if (function.name.starts_with(kJitPrefix)) {
            // The runtime optimises on a thread of its own.
            sum = &parts[node.parent == NodeId::Root ? Optimising : FirstCalls];
        } else if (function.name.starts_with(kRuntimePrefix)) {
            const auto* found = std::ranges::find(
                kParts, std::string_view(function.name).substr(kRuntimePrefix.size()),
                &decltype(kParts)::value_type::first);
            sum = found != kParts.end() ? &parts[found->second] : sum;
        }
        if (sum != nullptr) {
            *sum += node.self;
        }
    });
}

uint64_t StartUp::total() const {
    return std::accumulate(parts.begin(), parts.end(), uint64_t{0});
}

} // namespace clrscope::profile
