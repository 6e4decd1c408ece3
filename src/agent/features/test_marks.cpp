#include "agent/features/test_marks.h"

#include "agent/agent.h"
#include "agent/calls/main_profiler.h"
#include "agent/module_image.h"
#include "clr/test_methods.h"
#include "wire/scope.h"

namespace clrscope::agent::test_marks {
namespace {

enum class Part : uint8_t { Whole, Start, MoveNext };

struct Marked {
    clr::ModuleId module;
    clr::Token method;
    Part part;
};

constinit Mutex g_mutex;
constinit std::atomic<uint64_t> g_failures{0};

// Never destroyed, since methods can be compiled while the process exits.
KeyMap<Marked>& marked(const Lock&) {
    alignas(KeyMap<Marked>) static constinit std::array<std::byte, sizeof(KeyMap<Marked>)> room{};
    static constinit KeyMap<Marked>* all = nullptr;
    return *(all = all != nullptr ? all : new (room.data()) KeyMap<Marked>());
}

uint64_t key_of(clr::ModuleId module, clr::Token method) {
    return module ^ (uint64_t{clr::row_of(method)} << 40U);
}

void on_step(uint64_t step) {
    Agent::get()->notify(static_cast<wire::TestStep>(step));
}

constexpr auto kPrefix = [] {
    std::array<char16_t, wire::kScopeMark.size() + 2> text{};
    auto* end = std::ranges::copy(wire::kScopeMark, text.begin()).out;
    end[0] = wire::kScopeSeparator;
    end[1] = static_cast<char16_t>(wire::ScopeField::Test);
    return text;
}();

} // namespace

size_t put_into(clr::ProfilerInfo runtime, clr::ModuleId module) {
    const auto info = runtime.module_info(module, nullptr);
    Vec<clr::TestMethod> tests;
    if (!info || info->has(clr::ModuleInfo::kEmitted) ||
        !with_metadata_of(*info, [&](Memory& memory, const clr::Metadata& metadata) {
            clr::find_test_methods(memory, metadata, tests);
            return !tests.empty();
        })) {
        return 0;
    }
    if (!g_main_profiler.is_loaded() || info->has(clr::ModuleInfo::kCollectible)) {
        g_failures += tests.size();
        return tests.size();
    }
    clr::MethodList methods;
    {
        const Lock lock(g_mutex);
        const auto add = [&](clr::Token method, Part part) {
            if (marked(lock).put(key_of(module, method), {module, method, part})) {
                methods.add(module, method);
            }
        };
        for (const clr::TestMethod& test : tests) {
            add(test.method, test.move_next != 0 ? Part::Start : Part::Whole);
            if (test.move_next != 0) {
                add(test.move_next, Part::MoveNext);
            }
        }
    }
    g_failures += g_main_profiler.rejit().request(methods) ? 0 : tests.size();
    return tests.size();
}

uint64_t failures() {
    return g_failures.load();
}

bool give_body(clr::ModuleId module, clr::Token method, clr::ComPointer control) {
    using enum wire::TestStep;
    Part part = Part::Whole;
    {
        const Lock lock(g_mutex);
        const Marked* found = marked(lock).find(key_of(module, method));
        if (found == nullptr || found->module != module || found->method != method) {
            return false;
        }
        part = found->part;
    }
    const clr::TestBody::Marks marks{
        reinterpret_cast<Address>(on_step), static_cast<uint64_t>(Begins),
        part != Part::Start ? std::optional(static_cast<uint64_t>(Ends)) : std::nullopt,
        part == Part::MoveNext};
    const bool is_given = g_main_profiler.rejit().give_test_body(
        module, method, marks,
        {{kPrefix.data(), kPrefix.size()}, static_cast<uint64_t>(ReturnsTask)}, control);
    // Without its end, a test only has no duration.
    g_failures += is_given || part == Part::MoveNext ? 0 : 1;
    return is_given;
}

} // namespace clrscope::agent::test_marks
