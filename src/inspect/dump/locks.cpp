#include "clr/bcl/threads.h"
#include "inspect/dump/inspector.h"
#include "inspect/dump/mutex.h"
#include "inspect/dump/tasks.h"
#include "inspect/heap/window.h"

namespace clrscope::inspect {
namespace {

using clr::layout::ThinLock;
using process::Lock;
using process::LockKind;
using process::Owner;
using process::WaitKind;

constexpr size_t kLongestList = 10'000'000;

class Locks {
public:
    explicit Locks(Inspector& inspector) : inspector_(&inspector), known_(&inspector.known) {}

    void add_inflated_monitors() {
        std::set<Address> managed;
        for (const auto& [address, object] : inspector_->monitors_by_lock()) {
            managed.insert(object);
            Lock found;
            read_lock(inspector_->objects.at(address), found);
            if (!found.owners.empty() || found.waiter_count != 0) {
                Lock& lock = entry(LockKind::Monitor, object);
                lock.owners = found.owners;
                lock.waiter_count = found.waiter_count;
            }
        }
        inspector_->dac.for_each_sync_block([&](const abi::SyncBlockData& block) {
            if (block.held == 0 || managed.contains(block.object)) {
                return;
            }
            Lock& lock = entry(LockKind::Monitor, block.object);
            lock.waiter_count = block.held / 2;
            if (block.held % 2 != 0) {
                // Between its two writes, a thread that takes the lock has not named itself yet.
                lock.owners = {block.owner == 0 ? Owner()
                                                : owner_by(&ManagedThread::address, block.owner)};
                lock.owners[0].depth = std::max(block.depth, 1U);
            }
        });
    }

    void add_thin_monitors(const heap::Heap& heap) {
        Window window(*inspector_->dac.image().memory);
        for (size_t stretch = 0; stretch < heap.stretches.size(); ++stretch) {
            inspector_->dac.beat();
            window.set_end(heap.regions[heap.stretches[stretch].region].end);
            Address at = heap.stretches[stretch].start;
            for (auto [id, end] = heap.objects_of(stretch); id < end; at += heap.extent(id++)) {
                const uint8_t* header = heap.is_filler(id)
                                            ? nullptr
                                            : window.at(at - ThinLock::kDistance, sizeof(ThinLock));
                if (header != nullptr) {
                    add_thin_monitor(at, Window::load<ThinLock>(header));
                }
            }
        }
    }

    void add_if_held(const Object& object) {
        Lock lock;
        if (object.is(bcl::kLockType) &&
            !inspector_->monitors_by_lock().contains(object.address())) {
            read_lock(object, lock);
        } else if (object.is(bcl::kReaderWriterType)) {
            read_reader_writer(object, lock);
        } else if (object.is(bcl::kSemaphoreType)) {
            read_semaphore(object, lock);
        }
        // A semaphore without an upper limit is a signal, and being empty is its usual state.
        const bool is_taken = lock.kind == LockKind::Semaphore && lock.free_count == 0 &&
                              object.number(bcl::kSemaphoreLimit) != INT32_MAX;
        if (is_taken || !lock.owners.empty() || lock.waiter_count != 0) {
            Lock& own = entry(lock.kind, object.address());
            lock.object = std::move(own.object);
            lock.name = std::move(own.name);
            lock.waiters = std::move(own.waiters);
            own = std::move(lock);
        }
    }

    void add_waiter(const process::Thread& thread) {
        const Address address = thread.wait.object;
        LockKind kind = LockKind::Monitor;
        switch (thread.wait.kind) {
        case WaitKind::Monitor:
            add_thin_monitor(address, inspector_->dac.memory()
                                          .get<ThinLock>(address - ThinLock::kDistance)
                                          .value_or(ThinLock{}));
            break;
        case WaitKind::Mutex:
            kind = LockKind::Mutex;
            add_mutex(address);
            break;
        case WaitKind::Lock:
        case WaitKind::Read:
        case WaitKind::Upgrade:
        case WaitKind::Write:
        case WaitKind::Semaphore:
            kind = thread.wait.kind == WaitKind::Lock        ? LockKind::Lock
                   : thread.wait.kind == WaitKind::Semaphore ? LockKind::Semaphore
                                                             : LockKind::ReaderWriter;
            if (!locks_.contains({address, false})) {
                add_if_held(inspector_->objects.at(address));
            }
            break;
        default:
            return;
        }
        entry(kind, address).waiters.push_back(thread.os_id);
    }

    std::vector<Lock> take() {
        std::vector<Lock> all;
        all.reserve(locks_.size());
        for (auto& [key, lock] : locks_) {
            lock.waiter_count = std::max<uint64_t>(lock.waiter_count, lock.waiters.size());
            all.push_back(std::move(lock));
        }
        std::ranges::stable_sort(all, std::greater(), &Lock::waiter_count);
        return all;
    }

private:
    Lock& entry(LockKind kind, Address address) {
        const auto [place, is_new] = locks_.try_emplace({address, kind <= LockKind::Monitor});
        Lock& lock = place->second;
        if (is_new) {
            lock.kind = kind;
            lock.object = inspector_->objects.at(address).summary();
            lock.object.address = address;
            lock.name = inspector_->name_of(address);
        }
        return lock;
    }

    template <class Key>
    Owner owner_by(Key ManagedThread::* key, uint64_t value, WaitKind mode = WaitKind::None) const {
        const auto& threads = known_->layout.threads;
        const auto found = std::ranges::find(threads, static_cast<Key>(value), key);
        return found != threads.end() ? Owner{found->os_id, mode}
                                      : Owner{0, mode, 1, known_->layout.has_all_threads};
    }

    void add_thin_monitor(Address object, ThinLock header) {
        if (header.owner() != 0) {
            Lock& lock = entry(LockKind::ThinMonitor, object);
            lock.owners = {owner_by(&ManagedThread::id, header.owner())};
            lock.owners[0].depth = header.depth();
        }
    }

    void add_mutex(Address address) {
        if (const auto mutex = held_mutex(inspector_->dac.memory(), address)) {
            const bool is_alive = known_->process.thread(mutex->owner) != nullptr;
            entry(LockKind::Mutex, address).owners = {{is_alive ? mutex->owner : 0, WaitKind::None,
                                                       std::max(mutex->depth, 1U), !is_alive}};
        }
    }

    void read_lock(const Object& object, Lock& lock) const {
        const auto state = static_cast<uint32_t>(object.number(bcl::kLockState));
        const Address owner = object.pointer(bcl::kLockOwner);
        lock.kind = LockKind::Lock;
        lock.waiter_count = state >> bcl::kLockWaiterShift;
        if (state % 2 != 0) {
            const auto key =
                object.has(bcl::kLockWaitEvent) ? &ManagedThread::id : &ManagedThread::os_id;
            lock.owners = {owner == 0 ? Owner() : owner_by(key, owner)};
            lock.owners[0].depth = static_cast<uint32_t>(object.number(bcl::kLockRecursion) + 1);
        }
    }

    void read_reader_writer(const Object& object, Lock& lock) {
        lock.kind = LockKind::ReaderWriter;
        for (const std::string_view field : bcl::kReaderWriterWaiters) {
            lock.waiter_count += object.pointer(field);
        }
        const int64_t writer = object.number(bcl::kReaderWriterWriter);
        const int64_t upgrader = object.number(bcl::kReaderWriterUpgrader);
        if (writer > 0) {
            lock.owners.push_back(
                owner_by(&ManagedThread::id, static_cast<uint64_t>(writer), WaitKind::Write));
        } else if (upgrader > 0) {
            lock.owners.push_back(
                owner_by(&ManagedThread::id, static_cast<uint64_t>(upgrader), WaitKind::Upgrade));
        }
        // The lock counts its readers, and each thread has a list of the locks that it reads.
        if ((object.pointer(bcl::kReaderWriterOwners) & bcl::kReaderCountMask) == 0) {
            return;
        }
        for (const ManagedThread& thread : known_->layout.threads) {
            Object each = inspector_->static_field(bcl::kReadCounts, thread.os_id);
            for (size_t seen = 0; each && seen < kLongestList;
                 ++seen, each = each[bcl::kReadCountNext]) {
                if (each.number(bcl::kReadCountLock) == object.number(bcl::kReaderWriterId) &&
                    each.number(bcl::kReadCountDepth) > 0) {
                    lock.owners.push_back(
                        {thread.os_id, WaitKind::Read,
                         static_cast<uint32_t>(each.number(bcl::kReadCountDepth))});
                }
            }
        }
        if (lock.owners.empty()) {
            lock.owners.push_back({0, WaitKind::Read});
        }
    }

    void read_semaphore(const Object& object, Lock& lock) {
        lock.kind = LockKind::Semaphore;
        lock.free_count = object.number(bcl::kSemaphoreFree);
        lock.waiter_count = object.pointer(bcl::kSemaphoreWaiters);
        std::map<std::string, uint64_t> waiters;
        for (Object node = object[bcl::kSemaphoreFirstAsync];
             node && lock.waiter_count < kLongestList; node = node[bcl::kSemaphoreNextAsync]) {
            ++lock.waiter_count;
            lock.queued_tasks.push_back(node.address());
            ++waiters[tasks_.name_of_waiter(node)];
        }
        lock.async_waiters = sorted_tallies(waiters);
    }

    Inspector* inspector_;
    const Known* known_;
    Tasks tasks_{*inspector_};
    // By the object, and by whether it is its monitor.
    std::map<std::pair<Address, bool>, Lock> locks_;
};

} // namespace

std::vector<Lock> read_locks(Inspector& inspector, bool with_thin_monitors) {
    Locks locks(inspector);
    locks.add_inflated_monitors();
    if (const auto& heap = inspector.known.heap; heap && with_thin_monitors) {
        locks.add_thin_monitors(*heap);
    }
    inspector.for_each(
        [](const Object::Class& type) {
            return type.is(bcl::kLockType) || type.is(bcl::kReaderWriterType) ||
                   type.is(bcl::kSemaphoreType);
        },
        [&](const Object& object) { locks.add_if_held(object); });
    for (const process::Thread& thread : inspector.known.process.threads) {
        if (thread.wait.object != 0) {
            locks.add_waiter(thread);
        }
    }
    std::vector<Lock> all = locks.take();
    if (inspector.known.heap) {
        infer_holders(inspector, all);
    }
    return all;
}

} // namespace clrscope::inspect
