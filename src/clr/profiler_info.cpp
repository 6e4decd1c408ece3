#include "clr/profiler_info.h"

namespace clrscope::clr {
namespace {

constexpr Guid kICorProfilerInfo12 = guid(0x27B24CCD, 0x1CB1, 0x47C5, 0x96EE'98190DC30959);
constexpr Guid kICorProfilerInfo14 = guid(0xF460E352, 0xD76D, 0x4FE9, 0x835F'F6AF9D6E862D);

constexpr size_t kGetClassFromObject = 3;
constexpr size_t kGetFunctionFromToken = 8;
constexpr size_t kIsArrayClass = 11;
constexpr size_t kGetThreadInfo = 12;
constexpr size_t kGetModuleMetaData = 21;
constexpr size_t kGetAssemblyInfo = 26;
constexpr size_t kGetFunctionInfo2 = 38;
constexpr size_t kGetClassLayout = 40;
constexpr size_t kGetClassIdInfo2 = 41;
constexpr size_t kGetCodeInfo2 = 42;
constexpr size_t kGetAppDomainStaticAddress = 50;
constexpr size_t kGetGenerationBounds = 54;
constexpr size_t kGetObjectGeneration = 55;
constexpr size_t kEnumModules = 66;
constexpr size_t kGetRuntimeInformation = 67;
constexpr size_t kGetModuleInfo2 = 70;
constexpr size_t kEnumThreads = 71;
constexpr size_t kGetObjectSize2 = 80;
constexpr size_t kSetEventMask2 = 82;
constexpr size_t kIsFunctionDynamic = 87;
constexpr size_t kGetFunctionFromIp3 = 88;
constexpr size_t kGetDynamicFunctionInfo = 89;
constexpr size_t kGetNativeCodeStartAddresses = 90;
constexpr size_t kGetIlToNativeMapping3 = 91;
constexpr size_t kGetCodeInfo4 = 92;
constexpr size_t kGetLohObjectSizeThreshold = 95;
constexpr size_t kSuspendRuntime = 97;
constexpr size_t kResumeRuntime = 98;
constexpr size_t kEventPipeStartSession = 101;
constexpr size_t kEventPipeStopSession = 103;
constexpr size_t kEventPipeGetProviderInfo = 105;
constexpr size_t kCreateHandle = 108;
constexpr size_t kDestroyHandle = 109;
constexpr size_t kGetObjectIdFromHandle = 110;
constexpr size_t kGetNonGcHeapBounds = 112;

constexpr uint32_t kWeakHandle = 1;
constexpr uint32_t kPinningHandle = 3;

template <class Array> uint32_t capacity(const Array& array) {
    return static_cast<uint32_t>(array.size());
}

// `owner` is a function or the start of a body, as the slot wants.
std::optional<CodeRange> range_holding(const ComPointer& info, size_t slot, uint64_t owner,
                                       Address address) {
    std::array<CodeRange, 2> ranges{}; // hot and cold
    uint32_t count = 0;
    if (succeeded(info.call(slot, owner, capacity(ranges), &count, ranges.data()))) {
        for (const CodeRange& range : ranges) {
            if (range.contains(address)) {
                return range;
            }
        }
    }
    return std::nullopt;
}

// What a call writes to its last argument, or zero if it fails.
template <class T> T answer(const ComPointer& info, size_t slot, auto... arguments) {
    T value{};
    return succeeded(info.call(slot, arguments..., &value)) ? value : T{};
}

void read_ids(const ComPointer& info, size_t slot, Vec<uint64_t>& out) {
    out.clear();
    for_each_listed<uint64_t>(answer<void*>(info, slot), [&](uint64_t id) { out.push(id); });
}

template <class Range> void read_ranges(const ComPointer& info, size_t slot, Vec<Range>& out) {
    // The list can grow between two calls.
    for (auto count = static_cast<uint32_t>(out.size()); out.resize(count + 16);) {
        if (!succeeded(info.call(slot, capacity(out), &count, out.data()))) {
            break;
        }
        if (count <= out.size()) {
            out.shrink(count);
            return;
        }
    }
    out.clear();
}

} // namespace

ProfilerInfo ProfilerInfo::from(void* unknown) {
    ProfilerInfo result;
    result.info_ = ComPointer(unknown).query(kICorProfilerInfo14);
    // Enough for an older runtime to tell its version.
    result.info_ = result ? result.info_ : ComPointer(unknown).query(kICorProfilerInfo12);
    return result;
}

RuntimeVersion ProfilerInfo::version() const {
    RuntimeVersion version;
    info_.call(kGetRuntimeInformation, nullptr, nullptr, &version.major, &version.minor,
               &version.patch, nullptr, 0U, nullptr, nullptr);
    return version;
}

bool ProfilerInfo::set_events(EventMask events) const {
    return succeeded(info_.call(kSetEventMask2, static_cast<uint32_t>(events),
                                static_cast<uint32_t>(events >> 32U)));
}

void ProfilerInfo::threads(Vec<ThreadId>& out) const {
    read_ids(info_, kEnumThreads, out);
}

int ProfilerInfo::os_thread_id(ThreadId thread) const {
    return std::max(answer<int32_t>(info_, kGetThreadInfo, thread), 0);
}

std::optional<FoundCode> ProfilerInfo::function_at(Address address) const {
    FoundCode code;
    if (!succeeded(info_.call(kGetFunctionFromIp3, address, &code.function, &code.rejit)) ||
        code.function == 0) {
        return std::nullopt;
    }
    return code;
}

std::optional<CodeRange> ProfilerInfo::body_at(const FoundCode& code, Address address) const {
    std::array<Address, 64> starts{}; // one for each tier, and one for each OSR entry
    uint32_t count = 0;
    if (succeeded(info_.call(kGetNativeCodeStartAddresses, code.function, code.rejit,
                             capacity(starts), &count, starts.data()))) {
        Address nearest = 0;
        for (const Address start : starts) {
            nearest = start <= address ? std::max(nearest, start) : nearest;
        }
        if (nearest != 0) {
            if (const auto range = range_holding(info_, kGetCodeInfo4, nearest, address)) {
                return range;
            }
        }
    }
    return range_holding(info_, kGetCodeInfo2, code.function, address);
}

bool ProfilerInfo::il_map(Address body_start, Vec<IlMapping>& out) const {
    uint32_t count = 0;
    out.clear();
    if (!succeeded(info_.call(kGetIlToNativeMapping3, body_start, 0U, &count, nullptr)) ||
        count == 0 || !out.resize(count) ||
        !succeeded(info_.call(kGetIlToNativeMapping3, body_start, count, &count, out.data()))) {
        out.clear();
        return false;
    }
    out.shrink(count);
    return true;
}

bool ProfilerInfo::is_dynamic(FunctionId function) const {
    return answer<int32_t>(info_, kIsFunctionDynamic, function) != 0;
}

bool ProfilerInfo::dynamic_name(FunctionId function, Name& name) const {
    std::array<char16_t, 1024> text{};
    ModuleId module = 0;
    const void* signature = nullptr;
    uint32_t signature_size = 0;
    uint32_t length = 0;
    info_.call(kGetDynamicFunctionInfo, function, &module, &signature, &signature_size,
               capacity(text), &length, text.data());
    return !name.append_utf16({text.data(), text.size()}).empty();
}

std::optional<FunctionInfo> ProfilerInfo::function_info(FunctionId function) const {
    FunctionInfo info;
    TypeArguments& arguments = info.arguments;
    if (!succeeded(info_.call(kGetFunctionInfo2, function, uint64_t{0}, &info.type, &info.module,
                              &info.token, capacity(arguments.items), &arguments.count,
                              arguments.items.data()))) {
        return std::nullopt;
    }
    arguments.count = std::min(arguments.count, capacity(arguments.items));
    return info;
}

std::optional<ClassInfo> ProfilerInfo::class_info(ClassId type) const {
    ClassInfo info;
    TypeArguments& arguments = info.arguments;
    if (!succeeded(info_.call(kGetClassIdInfo2, type, &info.module, &info.token, &info.parent,
                              capacity(arguments.items), &arguments.count,
                              arguments.items.data()))) {
        return std::nullopt;
    }
    arguments.count = std::min(arguments.count, capacity(arguments.items));
    return info;
}

std::optional<ArrayInfo> ProfilerInfo::array_info(ClassId type) const {
    ArrayInfo info;
    uint32_t element_kind = 0;
    // Other types answer S_FALSE, which counts as success.
    if (info_.call(kIsArrayClass, type, &element_kind, &info.element, &info.rank) != kOk) {
        return std::nullopt;
    }
    return info;
}

std::optional<ModuleInfo> ProfilerInfo::module_info(ModuleId module, Path* path) const {
    std::array<char16_t, 4096> text{};
    ModuleInfo info;
    uint32_t length = 0;
    if (!succeeded(info_.call(kGetModuleInfo2, module, &info.base, capacity(text), &length,
                              text.data(), &info.assembly, &info.flags))) {
        return std::nullopt;
    }
    if (path != nullptr) {
        path->append_utf16({text.data(), text.size()});
    }
    return info;
}

ComPointer ProfilerInfo::metadata_import(ModuleId module) const {
    return ComPointer(answer<void*>(info_, kGetModuleMetaData, module, 0U, &kIMetaDataImport));
}

void ProfilerInfo::modules(Vec<ModuleId>& out) const {
    read_ids(info_, kEnumModules, out);
}

ClassId ProfilerInfo::loaded_owner(ModuleId module, Token method) const {
    const auto function = answer<FunctionId>(info_, kGetFunctionFromToken, module, method);
    const auto info = function != 0 ? function_info(function) : std::nullopt;
    return info ? info->type : 0;
}

Address ProfilerInfo::static_address(ModuleId module, ClassId type, Token field) const {
    const auto info = module_info(module, nullptr);
    uint32_t length = 0;
    uint64_t domain = 0;
    return info && succeeded(info_.call(kGetAssemblyInfo, info->assembly, 0U, &length, nullptr,
                                        &domain, nullptr))
               ? answer<Address>(info_, kGetAppDomainStaticAddress, type, field, domain)
               : 0;
}

void ProfilerInfo::own_fields(ClassId type, Vec<FieldOffset>& out) const {
    uint32_t count = 0;
    uint32_t size = 0;
    const bool read =
        succeeded(info_.call(kGetClassLayout, type, nullptr, 0U, &count, &size)) && count != 0 &&
        out.resize(count) &&
        succeeded(info_.call(kGetClassLayout, type, out.data(), count, &count, &size));
    out.shrink(read ? count : 0);
}

ClassId ProfilerInfo::class_of(Address object) const {
    return answer<ClassId>(info_, kGetClassFromObject, object);
}

uint64_t ProfilerInfo::object_size(Address object) const {
    return answer<uint64_t>(info_, kGetObjectSize2, object);
}

bool ProfilerInfo::is_frozen(Address object) const {
    GenerationRange range{};
    return info_.call(kGetObjectGeneration, object, &range) == kNotGcObject;
}

Handle ProfilerInfo::weak_handle(Address object) const {
    return answer<Handle>(info_, kCreateHandle, object, kWeakHandle);
}

Handle ProfilerInfo::pinning_handle(Address object) const {
    return answer<Handle>(info_, kCreateHandle, object, kPinningHandle);
}

Address ProfilerInfo::object_of(Handle handle) const {
    return answer<Address>(info_, kGetObjectIdFromHandle, handle);
}

void ProfilerInfo::free_handle(Handle handle) const {
    info_.call(kDestroyHandle, handle);
}

uint64_t ProfilerInfo::large_object_size() const {
    uint32_t size = 85'000;
    info_.call(kGetLohObjectSizeThreshold, &size);
    return size;
}

void ProfilerInfo::generation_ranges(Vec<GenerationRange>& out) const {
    read_ranges(info_, kGetGenerationBounds, out);
}

void ProfilerInfo::frozen_ranges(Vec<FrozenRange>& out) const {
    read_ranges(info_, kGetNonGcHeapBounds, out);
}

uint64_t ProfilerInfo::start_events(std::string_view provider, uint64_t keywords, uint32_t level,
                                    std::string_view arguments) const {
    struct Configuration {
        const char16_t* name;
        uint64_t keywords;
        uint32_t level;
        const char16_t* arguments;
    };
    std::array<char16_t, 256> name{}; // the client sends ASCII alone
    std::copy_n(provider.begin(), std::min(provider.size(), name.size() - 1), name.begin());
    std::array<char16_t, kLongestProviderArguments + 1> text{};
    std::copy_n(arguments.begin(), std::min(arguments.size(), text.size() - 1), text.begin());
    const Configuration configuration{name.data(), keywords, level,
                                      arguments.empty() ? nullptr : text.data()};
    constexpr int32_t kNoRundown = 0;
    return answer<uint64_t>(info_, kEventPipeStartSession, 1U, &configuration, kNoRundown);
}

void ProfilerInfo::stop_events(uint64_t session) const {
    info_.call(kEventPipeStopSession, session);
}

HResult ProfilerInfo::suspend() const {
    return info_.call(kSuspendRuntime);
}

void ProfilerInfo::resume() const {
    info_.call(kResumeRuntime);
}

void ProfilerInfo::provider_name(uint64_t provider, ShortText<255>& name) const {
    std::array<char16_t, 256> text{};
    uint32_t length = 0;
    info_.call(kEventPipeGetProviderInfo, provider, capacity(text), &length, text.data());
    name.append_utf16({text.data(), text.size()});
}

} // namespace clrscope::clr
