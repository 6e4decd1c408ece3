// A semaphore does not record who took it. A method has it if its IL takes it before the place
// where the method stands, and has not released it by then.

#include "clr/bcl/threads.h"
#include "clr/bcl/waiting.h"
#include "clr/names.h"
#include "inspect/dump/tasks.h"
#include "process/stacks.h"
#include "support/text.h"
#include "symbols/semaphore_uses.h"
#include <ranges>

namespace clrscope::inspect {
namespace {

using process::Party;
using symbols::SemaphoreUse;

// Why a method seems to have it, the surest first.
enum Evidence : uint8_t { TookAndReleases, HasResource, WillRelease, Took, kEvidences };

struct Semaphore {
    process::Lock* lock = nullptr;
    std::set<Party> waiting;
    std::array<std::vector<Party>, kEvidences> candidates;
};

struct Balance {
    int taken = 0; // up to the method's place
    bool has_taken = false;
    bool will_release = false;
};

class HolderSearch {
public:
    HolderSearch(Inspector& inspector, std::vector<process::Lock>& locks)
        : inspector_(&inspector), tasks_(inspector) {
        for (process::Lock& lock : locks) {
            if (lock.kind == process::LockKind::Semaphore && lock.free_count == 0 &&
                lock.waiter_count != 0) {
                Semaphore& own = semaphores_[lock.object.address];
                own.lock = &lock;
                own.waiting.insert(lock.waiters.begin(), lock.waiters.end());
                for (const Address node : lock.queued_tasks) {
                    add_waiters(inspector.objects.at(node), own.waiting);
                }
            }
        }
    }

    void run() {
        if (semaphores_.empty()) {
            return;
        }
        for (const Object& box : tasks_.pending_methods()) {
            if (Tasks::is_suspended(box)) {
                add_frames(box.address(), tasks_.frames_of(box), box);
                add_resources(box);
            }
        }
        for (const process::Thread& thread : inspector_->known.process.threads) {
            add_frames(thread.os_id, thread.frames, {});
        }
        for (auto& [address, semaphore] : semaphores_) {
            choose(semaphore, inspector_->objects.at(address).number(bcl::kSemaphoreLimit));
        }
    }

private:
    // A wait with a time limit or a token goes through the semaphore's own tasks.
    void add_waiters(Object task, std::set<Party>& waiting) {
        constexpr int kMostSteps = 4;
        for (int step = 0; step < kMostSteps && task; ++step) {
            for (const process::Thread& thread : inspector_->known.process.threads) {
                if (thread.wait.object == task.address()) {
                    waiting.insert(thread.os_id);
                }
            }
            const std::vector<Object> next = Tasks::continuations(task);
            task = next.empty() ? Object() : next[0];
            if (bcl::holds_methods(task.type()) &&
                !tasks_.frames_of(task).back().name.starts_with(bcl::kSemaphoreType)) {
                waiting.insert(task.address());
                return;
            }
        }
    }

    const std::vector<SemaphoreUse>& uses_in(const process::Frame& frame) {
        const auto [place, is_new] = uses_.try_emplace({frame.module, frame.token});
        if (symbols::AssemblyCode* code =
                is_new ? inspector_->calls.method_of(frame).code : nullptr) {
            place->second = symbols::find_semaphore_uses(*code, frame.token);
        }
        return place->second;
    }

    // Zero if it is not known. The fields of a struct are those of what holds it.
    Address follow(const symbols::FieldChain& chain, const Object& box) const {
        Object object;
        std::string path;
        for (const std::string& field : chain.fields) {
            path = field_path(path, clr::source_field_name(field));
            const Object next = object ? object[path]
                                : chain.static_owner.empty()
                                    ? Tasks::local(box, path)
                                    : inspector_->static_field({chain.static_owner, path});
            if (next) {
                object = next;
                path.clear();
            }
        }
        return path.empty() ? object.address() : 0;
    }

    void add_frames(Party party, const process::Stack& frames, const Object& box) {
        std::map<Address, Balance> balances;
        for (const process::Frame& frame : frames | std::views::reverse) {
            if (process::is_of_program(frame) && frame.token != 0 &&
                frame.il_offset != symbols::kNoIlOffset) {
                add_uses(frame, box, balances);
            }
        }
        for (auto& [address, balance] : balances) {
            const auto found = semaphores_.find(address);
            if (found != semaphores_.end()) {
                add_candidate(party, balance, found->second);
            } else if (address == 0 && !box && balance.taken > 0 && !is_waiting(party)) {
                has_thread_taken_one_ = true;
            }
        }
    }

    bool is_waiting(Party party) const {
        return std::ranges::any_of(
            semaphores_, [&](const auto& each) { return each.second.waiting.contains(party); });
    }

    void add_uses(const process::Frame& frame, const Object& box,
                  std::map<Address, Balance>& balances) {
        for (const SemaphoreUse& use : uses_in(frame)) {
            const Address address = use.semaphore ? follow(*use.semaphore, box) : 0;
            Balance& own = balances[address];
            if (use.offset > frame.il_offset) {
                own.will_release =
                    own.will_release || (!use.takes && (own.taken > 0 || !own.has_taken));
                own.has_taken = own.has_taken || use.takes;
            } else if (use.takes) {
                own = {own.taken + 1, true, own.will_release};
            } else {
                // One that is not known can be any.
                for (auto& [other, balance] : balances) {
                    balance.taken -=
                        (other == address || address == 0) && balance.taken > 0 ? 1 : 0;
                }
            }
        }
    }

    static void add_candidate(Party party, const Balance& balance, Semaphore& semaphore) {
        const int held = balance.taken - (semaphore.waiting.contains(party) ? 1 : 0);
        if (balance.taken > 0 && balance.will_release) {
            semaphore.lock->holders.is_used_as_lock = true;
        }
        if (held > 0 || (balance.taken == 0 && balance.will_release)) {
            const Evidence why = held <= 0              ? WillRelease
                                 : balance.will_release ? TookAndReleases
                                                        : Took;
            semaphore.candidates[why].push_back(party);
        }
    }

    // As in `using (await gate.LockAsync())`. The resource has the semaphore, or has what has it.
    void add_resources(const Object& box) {
        std::set<Address> found;
        for (const auto& [name, object] : Tasks::locals(box)) {
            const bool is_in_struct = !name.starts_with("<>") && contains(name, ".");
            if (name.starts_with(bcl::kUsingFieldPrefix) || is_in_struct) {
                add_near(object, contains(name, ".") ? 1 : 2, found);
            }
        }
        for (const Address address : found) {
            semaphores_[address].candidates[HasResource].push_back(box.address());
        }
    }

    void add_near(const Object& object, int steps, std::set<Address>& found) const {
        if (semaphores_.contains(object.address())) {
            found.insert(object.address());
        }
        for (const heap::Field& field :
             steps > 0 && object.length() == 0 ? object.fields() : std::span<const heap::Field>()) {
            add_near(object[field.name], steps - 1, found);
        }
    }

    // Without a limit it may be a signal, which nobody has.
    void choose(Semaphore& semaphore, int64_t limit) const {
        process::Holders& holders = semaphore.lock->holders;
        const bool has_limit = limit != INT32_MAX;
        for (size_t why = 0; why < (has_limit ? kEvidences : WillRelease); ++why) {
            std::vector<Party>& more = semaphore.candidates[why];
            std::erase_if(
                more, [&](Party each) { return std::ranges::count(holders.parties, each) != 0; });
            if (std::cmp_greater(holders.parties.size() + more.size(), limit)) {
                break;
            }
            holders.parties.insert(holders.parties.end(), more.begin(), more.end());
        }
        holders.may_be_a_thread = has_thread_taken_one_;
        holders.are_all =
            has_limit ? std::cmp_equal(holders.parties.size(), limit) : !has_thread_taken_one_;
    }

    Inspector* inspector_;
    Tasks tasks_;
    std::map<Address, Semaphore> semaphores_;
    std::map<std::pair<Address, uint32_t>, std::vector<SemaphoreUse>> uses_;
    bool has_thread_taken_one_ = false;
};

} // namespace

void infer_holders(Inspector& inspector, std::vector<process::Lock>& locks) {
    HolderSearch(inspector, locks).run();
}

} // namespace clrscope::inspect
