#pragma once

// How to tell what a function of the runtime is for, without symbols: by the names in the runtime's
// own tables, and by the texts that its functions log. None of it depends on one build.

#include "base/system.h"

#include <array>
#include <cstdint>
#include <string_view>

namespace clrscope::clr {

namespace purpose {
constexpr std::string_view kAllocation = "allocation";
constexpr std::string_view kArithmetic = "arithmetic";
constexpr std::string_view kAssemblyLoading = "assembly loading";
constexpr std::string_view kCast = "cast";
constexpr std::string_view kCodeGeneration = "Reflection.Emit";
constexpr std::string_view kCompression = "compression";
constexpr std::string_view kCryptography = "cryptography";
constexpr std::string_view kDelegate = "delegate";
constexpr std::string_view kEqualityAndHash = "equality and hash code";
constexpr std::string_view kEvents = "event tracing";
constexpr std::string_view kExceptionDispatch = "exception dispatch";
constexpr std::string_view kFinalization = "finalization";
constexpr std::string_view kGcHandle = "GC handle";
constexpr std::string_view kGcQuery = "GC interface";
constexpr std::string_view kGenericLookup = "generic lookup";
constexpr std::string_view kGlobalization = "globalization";
constexpr std::string_view kInterfaceDispatch = "interface dispatch";
constexpr std::string_view kInterlocked = "interlocked operation";
constexpr std::string_view kInterop = "interop";
constexpr std::string_view kLibraryLoading = "native library loading";
constexpr std::string_view kLock = "lock";
constexpr std::string_view kMemoryCopy = "memory copy";
constexpr std::string_view kMethodPreparation = "method preparation";
constexpr std::string_view kNativeMemory = "native memory";
constexpr std::string_view kOnStackReplacement = "on-stack replacement";
constexpr std::string_view kOther = "other";
constexpr std::string_view kProfileProbe = "profile probe";
constexpr std::string_view kReadyToRunFixup = "ReadyToRun fixup";
constexpr std::string_view kReflection = "reflection";
constexpr std::string_view kShutdown = "shutdown";
constexpr std::string_view kSpinWait = "spin wait";
constexpr std::string_view kStackProbe = "stack probe";
constexpr std::string_view kStackTrace = "stack trace";
constexpr std::string_view kStartUp = "start-up";
constexpr std::string_view kStaticAccess = "static field access";
constexpr std::string_view kStaticInitialisation = "static initialisation";
constexpr std::string_view kStringInterning = "string interning";
constexpr std::string_view kSuspension = "thread suspension";
constexpr std::string_view kTailCall = "tail call";
constexpr std::string_view kThread = "thread state";
constexpr std::string_view kThreadStart = "thread start";
constexpr std::string_view kTieredCompilation = "tiered compilation";
constexpr std::string_view kTypeLoading = "type loading";
constexpr std::string_view kWait = "wait";
constexpr std::string_view kWriteBarrier = "write barrier";
} // namespace purpose

// The first row with a pattern that fits gives the purpose.
struct NamePatterns {
    std::string_view purpose;
    std::string_view patterns; // shell patterns, with a blank between them
};

// The JIT has the names of its helpers in a table, in the order of the runtime's table of them.
constexpr std::string_view kHelperPrefix = "CORINFO_HELP_";
constexpr std::string_view kFirstHelper = "UNDEF";
// The runtime's table is told from others by which of its entries are set.
constexpr auto kHelpersWithCode = std::to_array<std::string_view>(
    {"FLTREM", "DBLREM", "NEWFAST", "NEWARR_1_DIRECT", "STACK_PROBE", "CLASSPROFILE32",
     "CLASSPROFILE64", "COUNTPROFILE32", "COUNTPROFILE64"});
constexpr auto kHelpersWithoutCode = std::to_array<std::string_view>(
    {"UNDEF", "LLSH", "LRSH", "LRSZ", "READYTORUN_NEW", "READYTORUN_NEWARR_1", "READYTORUN_CHKCAST",
     "READYTORUN_DELEGATE_CTOR"});
// A helper that the runtime can replace has a small number there, which counts from one through a
// second table. In that the first of each of these pairs starts out as the second.
constexpr std::array<std::array<std::string_view, 2>, 2> kHelperDefaults{
    {{"NEWSFAST", "NEWFAST"}, {"NEWARR_1_VC", "NEWARR_1_DIRECT"}}};

constexpr auto kHelperPurposes = std::to_array<NamePatterns>({
    {purpose::kProfileProbe, "*PROFILE32 *PROFILE64"},
    {purpose::kAllocation, "NEW* BOX* ALLOC_*"},
    {purpose::kExceptionDispatch, "THROW* RETHROW RNGCHKFAIL OVERFLOW *_EXCEPTION EE_PERSONALITY*"},
    {purpose::kCast, "ISINSTANCEOF* CHKCAST* UNBOX* ARRADDR_ST LDELEMA_REF GETREFANY"},
    {purpose::kWriteBarrier, "*ASSIGN_* BULK_WRITEBARRIER"},
    {purpose::kStaticInitialisation, "INIT*CLASS CLASSINIT*"},
    {purpose::kStaticAccess, "*STATIC_BASE* GETSTATICFIELDADDR*"},
    {purpose::kLock, "MON_* GETSYNCFROMCLASSHANDLE"},
    {purpose::kMemoryCopy, "*MEMSET MEMCPY MEMZERO"},
    {purpose::kGenericLookup, "RUNTIMEHANDLE_* VIRTUAL_FUNC_PTR GETCLASSFROMMETHODPARAM GVM*"},
    {purpose::kInterfaceDispatch, "INTERFACE*"},
    {purpose::kReflection, "TYPEHANDLE_TO_* *DESC_TO_*"},
    {purpose::kInterop, "*PINVOKE*"},
    {purpose::kOnStackReplacement, "*PATCHPOINT*"},
    {purpose::kSuspension, "STOP_FOR_GC POLL_GC"},
    {purpose::kStringInterning, "STRCNS"},
    {purpose::kStackProbe, "STACK_PROBE"},
    {purpose::kThread, "GETCURRENTMANAGEDTHREADID"},
    {purpose::kArithmetic, "*DIV *MOD *MUL* *2DBL *2FLT DBL* FLT*"},
});

// Of QCalls, and of FCalls as "Class.Method".
constexpr std::string_view kFCallNamespace = "System";
constexpr auto kCallPurposes = std::to_array<NamePatterns>({
    {purpose::kTailCall, "*TailCall*"},
    {purpose::kStaticInitialisation, "InitClassHelper *Run*Constructor"},
    {purpose::kStaticAccess, "GetThreadStatics*"},
    {purpose::kGenericLookup, "GenericHandleWorker ResolveVirtualFunctionPointer"},
    {purpose::kCast, "CastHelpers.* IsInstanceOf_* TypeHandle_CanCastTo* *.Unbox*"},
    {purpose::kStackTrace, "StackTrace* StackFrame*"},
    {purpose::kExceptionDispatch, "*Exception* Sfi* EHEnum* Call*Funclet ResumeAt*"},
    {purpose::kMemoryCopy, "Buffer[._]* Array.Copy* Array.CanAssign*"},
    {purpose::kEqualityAndHash, "ValueType[._]* ObjectNative_GetHashCode* RuntimeHelpers.*HashCode "
                                "RuntimeHelpers.Equals MethodTable_CanCompareBits*"},
    {purpose::kDelegate, "Delegate[._]*"},
    {purpose::kAllocation,
     "GC*Allocate* Array*CreateInstance* Array.InternalCreate Array_Ctor "
     "*AllocateUninitializedClone *InternalAlloc* *.Box String.FastAllocate*"},
    {purpose::kLock, "Monitor[._]* ObjectHeader[._]*"},
    {purpose::kInterlocked, "Interlocked[._]*"},
    {purpose::kSpinWait, "Thread*SpinWait* Thread*Yield*"},
    {purpose::kWait, "WaitHandle[._]* Thread*Sleep* Thread*Join* SetEvent ResetEvent Release* "
                     "Create*ExW* Open*W* CloseHandle"},
    {purpose::kSuspension, "Thread*PollGC"},
    {purpose::kThreadStart, "Thread*Start* Thread*Initialize*"},
    {purpose::kThread, "ThreadNative_* Thread.* ThreadPool.*"},
    {purpose::kGcHandle, "GCHandle[._]* DependentHandle[._]* ComAwareWeakReference.*"},
    {purpose::kFinalization, "GC*Finaliz*"},
    {purpose::kGcQuery, "GCInterface_* GC.* GCSettings.*"},
    {purpose::kArithmetic, "Math.* MathF.*"},
    {purpose::kStringInterning, "String[._]*Intern* String_StrCns"},
    {purpose::kGlobalization, "GlobalizationNative_*"},
    {purpose::kCompression, "CompressionNative_* Brotli*"},
    {purpose::kCryptography, "CryptoNative_*"},
    {purpose::kEvents, "EventPipe* *EventSource* Log*"},
    {purpose::kLibraryLoading, "NativeLibrary_*"},
    {purpose::kInterop, "Marshal* StubHelpers[._]* Mngd* CustomMarshaler_* ComWrappers_*"},
    {purpose::kAssemblyLoading, "AssemblyNative_*Load* AssemblyLoadContext.* AssemblyName_*"},
    {purpose::kCodeGeneration, "TypeBuilder_* ModuleBuilder_* *DynamicAssembly *DynamicMethod"},
    {purpose::kMethodPreparation, "*CompileMethod *PrepareMethod MultiCoreJIT_*"},
    {purpose::kShutdown, "Environment_Exit"},
    {purpose::kReflection,
     "Runtime*Handle[._]* RuntimeModule[._]* RuntimeType.* RuntimeAssembly.* Assembly*_* "
     "ModuleHandle[._]* MetadataImport[._]* CustomAttribute* Signature[._]* Reflection*_* "
     "MethodBase_* MethodTable[._]* TypeHandle_* Type.* Enum[._]* Object.GetType MdUtf8String_* "
     "Array[._]* TypedReference.* RuntimeHelpers.GetUninitializedObject UnsafeAccessors_*"},
});

// A function that uses a text which starts like this.
struct Landmark {
    enum Reach : uint8_t {
        Itself,
        Callers,   // too
        PointedTo, // and not itself: the functions whose addresses it hands out
    };
    std::string_view text;
    std::string_view purpose;
    Reach reach = Itself;
};

constexpr std::string_view kPrestubText = "DoPrestub: method";
// The first also looks up types that are loaded already, and leads to the second if one is not.
constexpr std::string_view kTypeLoadText = "LoadTypeHandle: Loading Class";
constexpr std::string_view kTypeBuilderText =
    "System.Runtime.CompilerServices.UnsafeValueTypeAttribute";
// Of the function that calls the JIT, in UTF-16.
constexpr std::u16string_view kCompilationText = u"Failed to load JIT compiler";
constexpr auto kLandmarks = std::to_array<Landmark>({
    {kPrestubText, purpose::kMethodPreparation},
    {"DoRunClassInit: Request", purpose::kStaticInitialisation},
    {"Completed Load Level", purpose::kAssemblyLoading},
    {"StorePEAssembly: Add", purpose::kAssemblyLoading, Landmark::Callers},
    {"Verify_TypeLayout", purpose::kReadyToRunFixup},
    {"Verify_TypeLayout", purpose::kReadyToRunFixup, Landmark::PointedTo},
    {"TieredCompilationManager::", purpose::kTieredCompilation},
    {"CallCountingManager::", purpose::kTieredCompilation},
    {"GenerateResolveStub", purpose::kInterfaceDispatch, Landmark::Callers},
    {"Jit_Patchpoint:", purpose::kOnStackReplacement},
    {"PatchpointOptimizationPolicy:", purpose::kOnStackReplacement},
    {"Processing exception at", purpose::kExceptionDispatch},
    {"Unwinding native frames", purpose::kExceptionDispatch},
    {"Resuming after exception", purpose::kExceptionDispatch},
    {"RareDisablePreemptiveGC: entering", purpose::kSuspension},
    {"Hijacking return address", purpose::kSuspension},
    {"Finalizing object", purpose::kFinalization},
    {"T::CDT - ", purpose::kFinalization},
    {"SetupThread  managed", purpose::kThreadStart},
    {"T::ST - recycling", purpose::kThreadStart},
    {"===================EEStartup Starting", purpose::kStartUp},
    {"EEShutdown shutting down", purpose::kShutdown},
});

// Libraries that come with the runtime, by the names of their files.
constexpr std::string_view kRuntimeLibraries = "libcoreclr.so libclrgc*.so coreclr.dll clrgc*.dll";
// These four as the system of this build has them.
constexpr std::string_view kOwnRuntime = kIsWindows ? "coreclr.dll" : "libcoreclr.so";
constexpr std::string_view kJitLibrary = kIsWindows ? "clrjit.dll" : "libclrjit.so";
constexpr std::string_view kHostLibrary = kIsWindows ? "hostfxr.dll" : "libhostfxr.so";
constexpr std::string_view kLibraryEnding = kIsWindows ? ".dll" : ".so";
constexpr auto kLibraryPurposes = std::to_array<NamePatterns>({
    {purpose::kStartUp, "libhostfxr.so libhostpolicy.so hostfxr.dll hostpolicy.dll"},
    {purpose::kGlobalization, "libSystem.Globalization.Native.so icu*.dll"},
    {purpose::kCompression, "libSystem.IO.Compression.Native.so system.io.compression.native.dll"},
    {purpose::kCryptography, "libSystem.Security.Cryptography.Native.* bcrypt*.dll"},
    {purpose::kExceptionDispatch, "libgcc_s.so*"},
});
// They work for whoever calls them.
constexpr std::string_view kSystemLibraries =
    "libc.so* libc.musl* libm.so* libdl.so* libpthread.so* libstdc++.so* ld-* linux-vdso* "
    "libc-2.* libm-2.* libdl-2.* libpthread-2.* libSystem.Native.so ntdll.dll kernel32.dll "
    "kernelbase.dll "
    "ucrtbase.dll msvcrt.dll vcruntime*.dll";
// They allocate for whoever calls them.
constexpr std::string_view kAllocatorWrappers =
    "libc.so* libc-2.* libpthread* libdl* libstdc++* libc++* libSystem.Native*";
// Exported functions that managed code calls.
constexpr auto kExportPurposes = std::to_array<NamePatterns>({
    {purpose::kMemoryCopy, "*memcpy* *memmove* *memset* SystemNative_MemSet"},
    {purpose::kNativeMemory, "SystemNative_*[Aa]lloc SystemNative_*Free"},
    {purpose::kLibraryLoading, "SystemNative_LoadLibrary dlopen dlsym"},
});
// Where nothing else tells it, as after a jump through a table: by the method that has called.
constexpr auto kCallerPurposes = std::to_array<NamePatterns>({
    {purpose::kCodeGeneration, "System.Reflection.Emit.*"},
    {purpose::kReflection, "System.Reflection.* System.RuntimeType* System.RuntimeMethodHandle.* "
                           "System.RuntimeFieldHandle.* System.ModuleHandle.*"},
    {purpose::kGcHandle,
     "System.Runtime.InteropServices.GCHandle* System.Runtime.DependentHandle.*"},
    {purpose::kExceptionDispatch, "System.Runtime.EH.*"},
});

} // namespace clrscope::clr
