#include "agent/features/exact_calls.h"

#include "agent/io/probes.h"
#include "agent/system/own_thread.h"
#include "agent/unload_hold.h"

namespace clrscope::agent {
namespace {

constexpr Nanos kSendInterval = 500 * kMillisecond;

// A module is larger than 256 bytes, and its address is below 2^48.
uint64_t key_of(clr::ModuleId module, clr::Token method) {
    return (module >> 8U << 24U) | clr::row_of(method);
}

// A hook stands for every instantiation, so it has no function of the runtime. Those are even.
clr::FunctionId function_of(size_t hook) {
    return hook * 2 + 1;
}

} // namespace

ExactCalls::~ExactCalls() {
    if (claimed_) {
        hooks::release();
    }
}

std::string_view ExactCalls::claim() {
    if (!g_main_profiler.is_loaded()) {
        return "clrscope does not hold its main profiler slot, which --calls needs";
    }
    claimed_ = search_ && hooks::claim(context_.notes->sampler());
    return claimed_ ? "" : "another recording has --calls, which only one can have";
}

void ExactCalls::start() {
    cost_ = hooks::cost_in_picoseconds();
    g_main_profiler.listener().open(*this);
}

void ExactCalls::started() {
    const UnloadHold hold(context_.notes->sampler());
    Vec<clr::ModuleId> modules;
    context_.runtime.modules(modules);
    const Lock lock(mutex_);
    const size_t first = methods_.size();
    if (std::ranges::all_of(modules,
                            [&](auto module) { return search_.add_matches(module, methods_); })) {
        list_new(lock, first, at_start_);
        loaded_at_start_ = methods_.size();
    } else {
        methods_.shrink(first);
        wire::Message(*context_.out, wire::Type::Refused)
            .text("more than 4,096 methods match --calls")
            .text("Narrow the pattern");
    }
}

void ExactCalls::sync_with_runtime() {
    if (std::exchange(has_synced_, true)) {
        return take_out_for_recursion();
    }
    const auto put_in = [this] { run_on_temporary_thread([this] { request(at_start_); }); };
    if (at_start_.size() != 0 && !g_main_profiler.at_a_safe_moment(put_in)) {
        wire::Message(*context_.out, wire::Type::Refused)
            .text("it is compiling or unloading code without a pause");
    }
}

// Only the original code is sure to fit the stack, and that has the callees inlined as they were.
// Those that keep their hooks are then requested again, which takes them out of it. A method that
// has had its hook from the start has no original code, and would begin unoptimised, so it is
// requested again too.
void ExactCalls::take_out_for_recursion() {
    Vec<uint32_t> going;
    clr::MethodList restored;
    clr::MethodList kept;
    {
        const Lock lock(mutex_);
        for (size_t index = 0; index < inliners_.size(); ++index) {
            restored.add(inliners_.modules[index], inliners_.tokens[index]);
        }
        for (uint32_t hook = 0; hook < methods_.size(); ++hook) {
            const hooks::State state = hooks::state_of(hook);
            if (state == hooks::State::MustGo) {
                going.push(hook);
                (hook < loaded_at_start_ ? restored : kept)
                    .add(methods_[hook].module, methods_[hook].token);
            } else if (state == hooks::State::Counting && !failed_[hook]) {
                kept.add(methods_[hook].module, methods_[hook].token);
            }
        }
    }
    g_main_profiler.at_a_safe_moment([&] {
        run_on_temporary_thread([&] {
            probes::revert_others(restored);
            request(kept);
        });
    });
    std::ranges::for_each(going, hooks::set_gone);
}

// None of the module's code has run yet.
void ExactCalls::on_callback(const Callback& callback) {
    const clr::ModuleId module = callback.arguments[0];
    if (callback.slot != clr::callback::kModuleLoadFinished ||
        !clr::succeeded(static_cast<clr::HResult>(callback.arguments[1]))) {
        return;
    }
    clr::MethodList wanted;
    Vec<FoundMethod> all;
    {
        const Lock lock(mutex_);
        const size_t first = methods_.size();
        search_.add_matches(module, methods_);
        list_new(lock, first, wanted);
        all.append(methods_);
    }
    // The runtime looks for inlined copies only in the modules that it has finished loading.
    for (const FoundMethod& method : all) {
        g_main_profiler.rejit().find_inliners(module, method.module, method.token, wanted);
    }
    request(wanted);
}

void ExactCalls::list_new(const Lock&, size_t first, clr::MethodList& out) {
    for (size_t hook = first; hook < methods_.size(); ++hook) {
        const FoundMethod& method = methods_[hook];
        if (numbers_.put(key_of(method.module, method.token), static_cast<uint32_t>(hook))) {
            out.add(method.module, method.token);
        } else {
            failed_[hook] = true;
        }
    }
}

void ExactCalls::request(const clr::MethodList& methods) {
    if (!g_main_profiler.rejit().request(methods)) {
        for (size_t index = 0; index < methods.size(); ++index) {
            on_failure(methods.modules[index], methods.tokens[index]);
        }
    }
}

bool ExactCalls::on_body_wanted(clr::ModuleId module, clr::Token method, clr::ComPointer control) {
    uint32_t hook = 0;
    bool was_loaded = false;
    {
        const Lock lock(mutex_);
        const uint32_t* found = numbers_.find(key_of(module, method));
        const bool is_stopped =
            found != nullptr && hooks::state_of(*found) != hooks::State::Counting;
        if (is_stopped && *found >= loaded_at_start_) {
            return false;
        }
        if (found == nullptr || is_stopped) {
            // It has a hooked method inlined. The id of a module that can be unloaded must not be
            // kept.
            const auto info = context_.runtime.module_info(module, nullptr);
            if (info && !info->has(clr::ModuleInfo::kCollectible)) {
                inliners_.add(module, method);
            }
            hooks::note_inliner();
            return false;
        }
        hook = *found;
        was_loaded = hook < loaded_at_start_;
    }
    clr::HookedBody::Hooks calls{hooks::mark_of(hook), reinterpret_cast<Address>(hooks::enter),
                                 reinterpret_cast<Address>(hooks::leave)};
    // Going through the tiers again would slow a running program down, and leave three times as
    // much code behind, which the runtime never frees.
    calls.optimises_at_once = was_loaded;
    const bool is_hooked = g_main_profiler.rejit().give_hooked_body(module, method, calls, control);
    if (!is_hooked) {
        on_failure(module, method);
    }
    return is_hooked;
}

void ExactCalls::on_failure(clr::ModuleId module, clr::Token method) {
    const Lock lock(mutex_);
    if (const uint32_t* hook = numbers_.find(key_of(module, method))) {
        failed_[*hook] = true;
    }
}

void ExactCalls::on_batch(Nanos now) {
    // A thread that has ended is forgotten after this batch.
    const bool is_due = now >= due_ && !context_.notes->is_client_behind();
    due_ = is_due ? now + kSendInterval : due_;
    send(!is_due);
}

void ExactCalls::stop(bool process_exits) {
    g_main_profiler.listener().close();
    end_ = hooks::now();
    send(false);
    clr::MethodList& changed = inliners_;
    for (const FoundMethod& method : methods_) {
        changed.add(method.module, method.token);
    }
    // The hooks guard the stacks for as long as they are in. Those that have to stay return at
    // once.
    if (!process_exits && changed.size() != 0) {
        g_main_profiler.at_a_safe_moment(
            [&] { run_on_temporary_thread([&] { probes::revert_others(changed); }); });
    }
}

void ExactCalls::send(bool only_ended) {
    hooks::read_threads(*this, only_ended);
    if (only_ended) {
        return;
    }
    send_hooks();
    const Lock lock(mutex_);
    wire::Message message(*context_.out, wire::Type::Hooking);
    const auto failed = static_cast<size_t>(std::ranges::count(failed_, true));
    message.numbers(methods_.size() - failed, cost_, hooks::lost_calls());
    for (const MethodSearch::Passed& passed : search_.passed()) {
        const bool is_failure = &passed == &search_.passed().back();
        message.numbers(passed.count + (is_failure ? failed : 0)).text(passed.first.view());
    }
    ByteWriter stopped;
    for (uint32_t hook = 0; hook < described_; ++hook) {
        if (hooks::state_of(hook) != hooks::State::Counting) {
            stopped.varint(hook);
        }
    }
    message.blob(stopped.bytes());
}

void ExactCalls::send_hooks() {
    for (;; ++described_) {
        FoundMethod method{};
        {
            const Lock lock(mutex_);
            if (described_ == methods_.size()) {
                return;
            }
            method = methods_[described_];
        }
        context_.resolver->managed().names().describe_definition(function_of(described_),
                                                                 method.module, method.token);
        wire::Message(*context_.out, wire::Type::Hook)
            .numbers(described_, function_of(described_), method.is_state_machine,
                     method.may_be_inlined && search_.has_met_generated_code());
    }
}

void ExactCalls::read(int tid, ThreadCalls& calls, bool has_ended) {
    const auto thread = context_.threads->entry_of(tid);
    if (!thread || !context_.threads->announce(thread->index, monotonic_now(), *context_.out)) {
        return;
    }
    const Nanos end = has_ended ? 0 : end_;
    calls.write_times(rows_, end);
    send_note(wire::Type::CallTimes, thread->serial, false);
    calls.write_paths(rows_, end);
    send_note(wire::Type::Calls, thread->serial, has_ended);
}

void ExactCalls::send_note(wire::Type type, uint64_t thread, bool has_ended) {
    if (rows_.size() != 0 || has_ended) {
        send_hooks();
        wire::Message(*context_.out, type)
            .numbers(thread, monotonic_now(), 0)
            .blob({})
            .numbers(0)
            .blob(rows_.bytes())
            .numbers(has_ended);
    }
    rows_.clear();
}

} // namespace clrscope::agent
