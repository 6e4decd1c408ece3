// The calls that take more than one step, or a later interface. Each slot has the name of its
// method in the runtime's sospriv.idl or xclrdata.idl.

#include "base/system.h"
#include "clr/thread_context.h"
#include "runtime/dac/dac.h"
#include "support/error.h"
#include "support/text.h"
#include "symbols/frame.h"
#include "unwind/registers.h"

namespace clrscope::runtime {
namespace {

using namespace clr;

constexpr Guid kISos6 = guid(0x11206399, 0x4B66, 0x4EDB, 0x98EA'85654E59AD45);
constexpr Guid kISos7 = guid(0xC1020DDE, 0xFE98, 0x4536, 0xA53B'F35A74C327EB);
constexpr Guid kISos8 = guid(0xC12F35A9, 0xE55C, 0x4520, 0xA894'B3DC5165DFCE);
constexpr Guid kISos12 = guid(0x1B93BACC, 0x8CA4, 0x432D, 0x943A'3E6E7EC0B0A3);
constexpr Guid kISos13 = guid(0x3176A8ED, 0x597B, 0x4F54, 0xA71F'83695C6A8C5E);
constexpr Guid kISos14 = guid(0x9AA22ACA, 0x6DC6, 0x4A0C, 0xB4E0'70D2416B9837); // from .NET 9

// For a method that takes room for a list, and tells its length.
template <class T = Address>
std::vector<T> list(ComPointer interface, size_t slot, size_t most, auto... arguments) {
    std::vector<T> items(most);
    uint32_t count = 0;
    const bool done =
        interface && succeeded(interface.call(slot, arguments..., static_cast<uint32_t>(most),
                                              items.data(), &count));
    items.resize(done ? std::min<size_t>(count, most) : 0);
    return items;
}

template <class T> std::vector<T> drain(const Dac& dac, ComPointer enumerator) {
    constexpr size_t kNext = 6, kAtOnce = 1024;
    std::vector<T> all;
    for (std::vector<T> some; !(some = list<T>(enumerator, kNext, kAtOnce)).empty();) {
        all.insert(all.end(), some.begin(), some.end());
        dac.beat();
    }
    return all;
}

// For a method whose last argument is a new object. Null if it makes none.
OwnedComPointer make(ComPointer maker, size_t slot, auto... arguments) {
    void* made = nullptr;
    return OwnedComPointer(
        ComPointer(maker && maker.call(slot, arguments..., &made) == kOk ? made : nullptr));
}

OwnedComPointer task_of(ComPointer process, uint32_t os_id) {
    constexpr size_t kGetTaskByOsThreadId = 7;
    return make(process, kGetTaskByOsThreadId, os_id);
}

constexpr size_t kCreateStackWalk = 11;

bool read_context(ComPointer walk, abi::Context& context) {
    constexpr size_t kGetContext = 3;
    uint32_t size = 0;
    return walk && walk.call(kGetContext, abi::Context::kControlAndIntegers,
                             uint32_t{sizeof context}, &size, &context) == kOk;
}

// The library tells the value of a register, but not which one it is. So it is given a frame in
// which each register's lowest byte is that of the frame pointer, plus its number, plus one.
VariableHome home_of(ComPointer value, uint8_t first_mark) {
    constexpr size_t kGetFlags = 3, kGetAddress = 4, kGetBytes = 6, kGetType = 8, kGetName = 16;
    constexpr uint32_t kIsStruct = 2;
    constexpr size_t kLongestName = 4096;
    VariableHome home;
    uint32_t flags = 0;
    if (!value || value.call(kGetFlags, &flags) != kOk) {
        return home;
    }
    std::array<char16_t, kLongestName> name{};
    if (const OwnedComPointer type = make(value, kGetType)) {
        uint32_t length = 0;
        type.call(kGetName, 0U, uint32_t{name.size() - 1}, &length, name.data());
    }
    home.type = to_utf8(name.data());
    std::array<uint8_t, sizeof(Address)> bytes{};
    // It crashes on a struct that a register points to, or misreads it. Linux on x86-64 has none.
    const bool may_be_pointer = (kIsArm64 || kIsWindows) && (flags & kIsStruct) != 0;
    if (uint32_t size = 0;
        value.call(kGetAddress, &home.address) != kOk && !may_be_pointer &&
        value.call(kGetBytes, uint32_t{bytes.size()}, &size, bytes.data()) == kOk) {
        const auto number = static_cast<uint8_t>(bytes[0] - first_mark);
        home.number = number == UINT8_MAX ? unwind::kFp : number;
    }
    return home;
}

} // namespace

void Dac::flush() const {
    constexpr size_t kFlush = 3;
    process_.call(kFlush);
}

std::string Dac::text(size_t slot, Address subject) const {
    constexpr size_t kUsual = 1024, kLongest = 1U << 20U;
    auto letters = list<char16_t>(sos(), slot, kUsual, subject);
    if (letters.size() == kUsual) {
        letters = list<char16_t>(sos(), slot, kLongest, subject);
    }
    return to_utf8({letters.begin(), std::ranges::find(letters, u'\0')});
}

Address Dac::stack_base(Address thread) const {
    constexpr size_t kGetStackLimits = 19;
    Address base = 0;
    sos().call(kGetStackLimits, thread, &base, nullptr, nullptr);
    return base;
}

std::vector<WalkedFrame> Dac::newest_frames(uint32_t os_id, size_t most) const {
    constexpr size_t kNext = 5, kRequest = 9, kGetFrameName = 43;
    constexpr uint32_t kAllKinds = 0xF, kAskForRecord = 0xF0000000;
    const OwnedComPointer walk = make(task_of(process_, os_id), kCreateStackWalk, kAllKinds);
    std::vector<WalkedFrame> frames;
    bool is_under_native_call = false;
    do {
        abi::Context context{};
        if (!read_context(walk, context)) {
            break;
        }
        Address record = 0;
        walk.call(kRequest, kAskForRecord, 0U, nullptr, uint32_t{sizeof record}, &record);
        const auto method = record == 0 ? method_at(context.instruction) : method_of_record(record);
        frames.push_back({context.instruction,
                          context.by_dwarf_number(unwind::kSp),
                          {},
                          method.value_or(0),
                          record == 0,
                          is_under_native_call});
        for (uint8_t number = 0; number < unwind::kRegisterCount; ++number) {
            frames.back().registers[number] = context.by_dwarf_number(number);
        }
        is_under_native_call =
            record != 0 && (is_under_native_call ||
                            text(kGetFrameName, image_->memory->get<Address>(record).value_or(0)) ==
                                "InlinedCallFrame");
    } while (frames.size() < most && walk.call(kNext) == kOk);
    return frames;
}

std::vector<VariableHome> Dac::variables_at(uint32_t os_id, Address code, Address sp,
                                            Address fp) const {
    constexpr size_t kGetFrame = 8, kSetContext2 = 10, kGetNumArguments = 6, kGetNumLocals = 8;
    constexpr uint32_t kManagedOnly = 2, kAsUnwound = 0;
    const auto first_mark = static_cast<uint8_t>(fp + 1);
    abi::Context context{};
    context.flags = abi::Context::kControlAndIntegers;
    for (uint8_t number = 0; number < unwind::kRegisterCount; ++number) {
        context.by_dwarf_number(number) = static_cast<uint8_t>(first_mark + number);
    }
    context.by_dwarf_number(unwind::kSp) = sp;
    context.by_dwarf_number(unwind::kFp) = fp;
    context.instruction = code;
    beat();
    const OwnedComPointer walk = make(task_of(process_, os_id), kCreateStackWalk, kManagedOnly);
    const bool is_set =
        walk && walk.call(kSetContext2, kAsUnwound, uint32_t{sizeof context}, &context) == kOk &&
        read_context(walk, context) && context.instruction == code;
    const OwnedComPointer frame = make(is_set ? ComPointer(walk) : ComPointer(), kGetFrame);
    std::vector<VariableHome> homes;
    // After each of the two comes the method that gives one by its number.
    for (const size_t slot : {kGetNumArguments, kGetNumLocals}) {
        uint32_t count = 0;
        for (uint32_t index = 0; frame && succeeded(frame.call(slot, &count)) && index < count;
             ++index) {
            void* value = nullptr;
            frame.call(slot + 1, index, &value, 0U, nullptr, nullptr);
            homes.push_back(home_of(OwnedComPointer(ComPointer(value)), first_mark));
        }
    }
    return homes;
}

std::vector<abi::StackReference> Dac::stack_references(uint32_t os_id, bool* is_complete) const {
    constexpr size_t kGetStackReferences = 79, kEnumerateErrors = 7;
    const OwnedComPointer references = make(sos(), kGetStackReferences, os_id);
    if (!references) {
        fail("it does not walk a thread's stack");
    }
    auto all = drain<abi::StackReference>(*this, references);
    if (is_complete != nullptr) {
        *is_complete &= drain<abi::StackError>(*this, make(references, kEnumerateErrors)).empty();
    }
    return all;
}

bool Dac::has_exception_in_flight(uint32_t os_id) const {
    constexpr size_t kGetCurrentExceptionState = 15;
    const OwnedComPointer task = task_of(process_, os_id);
    void* state = nullptr;
    return task && task.call(kGetCurrentExceptionState, &state) == kOk;
}

std::vector<Address> Dac::nested_exceptions(const abi::ThreadData& thread) const {
    constexpr size_t kGetNestedExceptionData = 65, kMost = 16;
    std::vector<Address> all;
    for (Address next = thread.first_nested_exception, object = 0;
         next != 0 && all.size() < kMost &&
         sos().call(kGetNestedExceptionData, next, &object, &next) == kOk;) {
        all.push_back(object);
    }
    return all;
}

std::set<Address> Dac::modules() const {
    constexpr size_t kGetAppDomainList = 5, kGetAssemblyList = 9, kGetAssemblyModuleList = 15;
    constexpr size_t kMostAssemblies = 1U << 17U;
    std::set<Address> all;
    for (const Address domain : list(sos(), kGetAppDomainList, 1)) {
        for (const Address assembly : list(sos(), kGetAssemblyList, kMostAssemblies, domain)) {
            std::ranges::copy(list(sos(), kGetAssemblyModuleList, 1, assembly),
                              std::inserter(all, all.end()));
        }
    }
    return all;
}

std::vector<Range> Dac::blocks_with_types(Address loader) const {
    constexpr size_t kTraverseLoaderHeap = 3, kGetHeapNames = 5, kGetHeaps = 6;
    constexpr size_t kMostHeaps = 64, kLargestBlock = size_t{1} << 30U;
    static std::vector<Range> blocks; // the callback has no argument for it
    const auto add = +[](Address start, size_t size, abi::Bool) {
        blocks.push_back({start, start + std::min(size, size_t{kLargestBlock})});
    };
    const ComPointer sos13 = sos().query(kISos13);
    const auto names = list<const char*>(sos13, kGetHeapNames, kMostHeaps);
    const auto index = static_cast<size_t>(
        std::ranges::find(names, std::string_view("HighFrequencyHeap")) - names.begin());
    std::array<Address, kMostHeaps> heaps{};
    std::array<int32_t, kMostHeaps> kinds{};
    if (int32_t count = 0;
        index < names.size() && succeeded(sos13.call(kGetHeaps, loader, int32_t{kMostHeaps},
                                                     heaps.data(), kinds.data(), &count))) {
        sos13.call(kTraverseLoaderHeap, heaps[index], kinds[index], add);
    }
    return std::exchange(blocks, {});
}

std::optional<abi::MethodDescData> Dac::method_data(Address method) const {
    constexpr size_t kGetMethodDescData = 20;
    abi::MethodDescData data{};
    const auto result =
        sos().call(kGetMethodDescData, method, Address{0}, &data, 0U, nullptr, nullptr);
    return succeeded(result) ? std::optional(data) : std::nullopt;
}

uint32_t Dac::il_offset_at(Address code) const {
    constexpr size_t kStartEnumMethods = 27, kEnumMethod = 28, kEndEnumMethods = 29;
    constexpr size_t kGetIlOffsetsByAddress = 12;
    uint64_t listing = 0;
    if (process_.call(kStartEnumMethods, code, nullptr, &listing) != kOk) {
        return symbols::kNoIlOffset;
    }
    const OwnedComPointer method = make(process_, kEnumMethod, &listing);
    process_.call(kEndEnumMethods, listing);
    std::array<uint32_t, 8> offsets{};
    uint32_t count = 0;
    const bool is_done =
        method && method.call(kGetIlOffsetsByAddress, code, uint32_t{offsets.size()}, &count,
                              offsets.data()) == kOk;
    return is_done && count != 0 ? offsets[0] : symbols::kNoIlOffset;
}

Address Dac::changed_il(Address method) const {
    constexpr size_t kGetRejitInformation = 4, kGetProfilerModifiedIl = 5;
    const ComPointer sos7 = sos().query(kISos7);
    abi::ChangedIl changed{};
    abi::RejitData version{};
    if (method == 0 || !sos7 || !succeeded(sos7.call(kGetProfilerModifiedIl, method, &changed))) {
        return 0;
    }
    const bool has_version =
        changed.kind == abi::ChangedIl::kByRejit &&
        succeeded(sos7.call(kGetRejitInformation, method, changed.rejit, &version));
    return has_version ? version.il : changed.il;
}

Address Dac::loader_of(Address table) {
    constexpr size_t kGetMethodTableCollectibleData = 3;
    constexpr Address kGone = 1; // a type whose loader has died is still collectible
    abi::CollectibleData data{};
    const ComPointer sos6 = sos().query(kISos6);
    const bool is_known =
        sos6 && succeeded(sos6.call(kGetMethodTableCollectibleData, table, &data));
    return is_known && data.is_collectible != 0 ? std::max(word_at(data.loader_handle), kGone) : 0;
}

bool Dac::has_static_bases() const {
    return static_cast<bool>(sos().query(kISos14));
}

StaticBases Dac::static_bases(Address table, Address thread) const {
    constexpr size_t kGetStaticBase = 3, kGetThreadStaticBase = 4, kGetInitializationFlags = 5;
    const ComPointer sos14 = sos().query(kISos14);
    StaticBases bases;
    const auto result =
        thread == 0
            ? sos14.call(kGetStaticBase, table, &bases.others, &bases.references)
            : sos14.call(kGetThreadStaticBase, table, thread, &bases.others, &bases.references);
    uint32_t flags = 0;
    bases.is_initialized =
        succeeded(sos14.call(kGetInitializationFlags, table, &flags)) && (flags & 1U) != 0;
    return succeeded(result) ? bases : StaticBases();
}

std::optional<std::vector<Address>> Dac::server_heaps(uint32_t count) const {
    constexpr size_t kGetGcHeapList = 47;
    std::vector<Address> heaps(count);
    const auto result = sos().call(kGetGcHeapList, count, heaps.data(), nullptr);
    return succeeded(result) ? std::optional(heaps) : std::nullopt;
}

std::vector<abi::GenerationData> Dac::generations(Address heap, size_t count) const {
    constexpr size_t kGetGenerationTable = 4, kGetGenerationTableSvr = 6;
    const ComPointer sos8 = sos().query(kISos8);
    return heap == 0 ? list<abi::GenerationData>(sos8, kGetGenerationTable, count)
                     : list<abi::GenerationData>(sos8, kGetGenerationTableSvr, count, heap);
}

std::vector<Address> Dac::finalizer_fill_pointers(Address heap, size_t count) const {
    constexpr size_t kGetFillPointers = 5, kGetFillPointersSvr = 7;
    const ComPointer sos8 = sos().query(kISos8);
    return heap == 0 ? list(sos8, kGetFillPointers, count)
                     : list(sos8, kGetFillPointersSvr, count, heap);
}

Range Dac::shared_allocation_context() const {
    constexpr size_t kGetGlobalAllocationContext = 3;
    Range shared;
    if (const ComPointer sos12 = sos().query(kISos12)) {
        sos12.call(kGetGlobalAllocationContext, &shared.start, &shared.end);
    }
    return shared;
}

std::vector<abi::HandleData> Dac::handles() const {
    constexpr size_t kGetHandleEnum = 61;
    const OwnedComPointer all = make(sos(), kGetHandleEnum);
    if (!all) {
        fail("it does not list the handles");
    }
    return drain<abi::HandleData>(*this, all);
}

void Dac::for_each_sync_block(const std::function<void(const abi::SyncBlockData&)>& visit) const {
    constexpr size_t kGetSyncBlockData = 59;
    for (uint32_t number = 1, count = 1; number <= count; ++number) {
        const auto block = get<abi::SyncBlockData>(kGetSyncBlockData, number);
        count = block ? block->block_count : count;
        if (block && block->is_free == 0) {
            visit(*block);
        }
    }
}

} // namespace clrscope::runtime
