#include "formats/etl/classic_events.h"

#include <fmt/format.h>

#include <algorithm>

namespace clrscope::formats::etl {
namespace {

struct Group {
    uint8_t number;
    std::string_view name;
    clr::Guid id;
    std::string_view provider = "Windows Kernel";
};

constexpr std::string_view kMerging = "KernelTraceControl";
constexpr auto kGroups = std::to_array<Group>({
    {0x00, "EventTrace", clr::guid(0x68FDD900, 0x4A3E, 0x11D1, 0x84F4'0000F80464E3)},
    {0x01, "DiskIO", clr::guid(0x3D6FA8D4, 0xFE05, 0x11D0, 0x9DDA'00C04FD7BA7C)},
    {0x02, "Memory", clr::guid(0x3D6FA8D3, 0xFE05, 0x11D0, 0x9DDA'00C04FD7BA7C)},
    {0x03, "Process", clr::guid(0x3D6FA8D0, 0xFE05, 0x11D0, 0x9DDA'00C04FD7BA7C)},
    {0x04, "FileIO", clr::guid(0x90CBDC39, 0x4A3E, 0x11D1, 0x84F4'0000F80464E3)},
    {0x05, "Thread", clr::guid(0x3D6FA8D1, 0xFE05, 0x11D0, 0x9DDA'00C04FD7BA7C)},
    {0x06, "TcpIp", clr::guid(0x9A280AC0, 0xC8E0, 0x11D1, 0x84E2'00C04FB998A2)},
    {0x08, "UdpIp", clr::guid(0xBF3A50C5, 0xA9C9, 0x4988, 0xA005'2DF0B7C80F80)},
    {0x09, "Registry", clr::guid(0xAE53722E, 0xC863, 0x11D2, 0x8659'00C04FA321A1)},
    {0x0B, "SystemConfig", clr::guid(0x01853A65, 0x418F, 0x4F36, 0xAEFC'DC0F1D2FD235)},
    {0x0F, "PerfInfo", clr::guid(0xCE1DBFB4, 0x137E, 0x4DA6, 0x87B0'3F59AA102CBC)},
    {0x11, "Object", clr::guid(0x89497F50, 0xEFFE, 0x4440, 0x8CF2'CE6B1CDCACA7)},
    {0x14, "Image", clr::guid(0x2CB15D1D, 0x5FC1, 0x11D2, 0xABE1'00A0C911F518)},
    {0x18, "StackWalk", clr::guid(0xDEF2FE46, 0x7BD6, 0x4B80, 0xBD94'F57FE20D0CE3)},
    {0x1A, "ALPC", clr::guid(0x45D8CCCD, 0x539F, 0x4B72, 0xA8B7'5C683142609A)},
    {0xF0, "ImageID", clr::guid(0xB3E675D7, 0x2554, 0x4F18, 0x830B'2762732560DE), kMerging},
    {0xF1, "MetaData", clr::guid(0xBBCCF6C1, 0x6CD1, 0x48C4, 0x80FF'839482E37671), kMerging},
    {0xF2, "SysConfig", clr::guid(0x9B79EE91, 0xB5FD, 0x41C0, 0xA243'4248E266E9D0)},
    {0xF3, "WinSat", clr::guid(0xED54DFF8, 0xC409, 0x4CF6, 0xBF83'05E1E61A09C4), kMerging},
});

// An id is the oldest version that has these fields, the group and the opcode. A name that starts
// with a slash follows that of the group, and a slash alone is the group's name.
constexpr std::string_view kClassicLayouts = R"(
0x0000 / u:BufferSize u:Version u:ProviderVersion u:NumberOfProcessors f:EndTime u:TimerResolution
  u:MaxFileSize u:LogFileMode u:BuffersWritten u:StartBuffers u:PointerSize u:EventsLost u:CPUSpeed
0x0005 /Extension 0x0008 /RundownComplete 0x0020 /EndExtension
0x2010A /Read u:DiskNumber y:IrpFlags u:TransferSize u:Reserved q:ByteOffset p:FileKey p:Irp
  q:HighResResponseTime
0x2010B /Write =0x2010A 0x010C /ReadInit p:Irp 0x010D /WriteInit p:Irp 0x010F /FlushInit p:Irp
0x010E /FlushBuffers u:DiskNumber y:IrpFlags q:HighResResponseTime p:Irp
0x020A /TransitionFault p:VirtualAddress p:ProgramCounter
0x020B /DemandZeroFault =0x020A 0x020C /CopyOnWrite =0x020A 0x020D /GuardMemory =0x020A
0x020E /HardMemory =0x020A 0x020F /AccessViolation =0x020A
0x0220 /HardFault q:InitialTime q:ReadOffset p:VirtualAddress p:FileKey u:ThreadID u:ByteCount
0x0262 VirtualMem/Alloc p:BaseAddr p:Length u:ProcessID y:Flags 0x0263 VirtualMem/Free =0x0262
0x0270 /SystemMemInfo 0x027D /ProcessMemInfo
0x30301 /Start p:UniqueProcessKey u:ProcessID u:ParentID i:SessionID i:ExitStatus
  p:DirectoryTableBase S:UserSID a:ImageFileName s:CommandLine
0x30302 /Stop =0x30301 0x30303 /DCStart =0x30301 0x30304 /DCStop =0x30301 0x30327 /Defunct =0x30301
0x40301 /Start p:UniqueProcessKey u:ProcessID u:ParentID i:SessionID i:ExitStatus
  p:DirectoryTableBase y:Flags S:UserSID a:ImageFileName s:CommandLine s:PackageFullName
  s:ApplicationID
0x40302 /Stop =0x40301 0x40303 /DCStart =0x40301 0x40304 /DCStop =0x40301 0x40327 /Defunct =0x40301
0x20320 /PerfCtr u:ProcessID u:PageFaultCount u:HandleCount u:Reserved p:PeakVirtualSize
  p:PeakWorkingSetSize p:PeakPagefileUsage p:QuotaPeakPagedPoolUsage p:QuotaPeakNonPagedPoolUsage
  p:VirtualSize p:WorkingSetSize p:PagefileUsage p:QuotaPagedPoolUsage p:QuotaNonPagedPoolUsage
  p:PrivatePageCount
0x20321 /PerfCtrRundown =0x20320
0x0400 /Name p:FileKey s:FileName
0x0420 /FileCreate =0x0400 0x0423 /FileDelete =0x0400 0x0424 /FileRundown =0x0400
0x0425 /MapFile 0x0426 /UnmapFile 0x0427 /MapFileDCStart 0x0428 /MapFileDCStop
0x30440 /Create p:IrpPtr p:FileObject u:ThreadID y:CreateOptions y:FileAttributes y:ShareAccess
  s:FileName
0x30441 /Cleanup p:IrpPtr p:FileObject p:FileKey u:ThreadID 0x30442 /Close =0x30441
0x30443 /Read q:Offset p:IrpPtr p:FileObject p:FileKey u:ThreadID u:IoSize y:IoFlags
0x30444 /Write =0x30443 0x0445 /SetInfo 0x0446 /Delete 0x0447 /Rename 0x0448 /DirEnum
0x30449 /Flush =0x30441 0x044A /QueryInfo 0x044B /FSControl
0x044C /OperationEnd p:IrpPtr p:ExtraInfo y:NtStatus 0x044D /DirNotify
0x20501 /Start u:ProcessID u:ThreadID p:StackBase p:StackLimit p:UserStackBase p:UserStackLimit
  p:Affinity p:Win32StartAddr p:TebBase u:SubProcessTag b:BasePriority b:PagePriority b:IoPriority
  b:ThreadFlags s:ThreadName
0x20502 /Stop =0x20501 0x20503 /DCStart =0x20501 0x20504 /DCStop =0x20501
0x20524 /CSwitch u:NewThreadID u:OldThreadID b:NewThreadPriority b:OldThreadPriority
  b:PreviousCState b:Spare b:OldThreadWaitReason b:OldThreadWaitMode b:OldThreadState
  b:OldThreadWaitIdealProcessor u:NewThreadWaitTime
0x0525 /CompCS 0x0548 /SetName u:ProcessID u:ThreadID s:ThreadName
0x0532 Dispatcher/ReadyThread u:AwakenedThreadID b:AdjustReason b:AdjustIncrement b:Flags b:Reserved
0x1060A /Send u:ProcessID u:size 4:daddr 4:saddr n:dport n:sport
0x1060B /Recv =0x1060A 0x1060C /Connect =0x1060A 0x1060D /Disconnect =0x1060A
0x1060E /Retransmit =0x1060A 0x1060F /Accept =0x1060A 0x10610 /Reconnect =0x1060A 0x0611 /Fail
0x10612 /TCPCopy =0x1060A
0x061A /SendIPV6 u:ProcessID u:size 6:daddr 6:saddr n:dport n:sport
0x061B /RecvIPV6 =0x061A 0x061C /ConnectIPV6 =0x061A 0x061D /DisconnectIPV6 =0x061A
0x061E /RetransmitIPV6 =0x061A 0x061F /AcceptIPV6 =0x061A 0x0620 /ReconnectIPV6 =0x061A
0x0622 /TCPCopyIPV6 =0x061A
0x1080A /Send =0x1060A 0x1080B /Recv =0x1060A 0x0811 /Fail 0x081A /SendIPV6 =0x061A
0x081B /RecvIPV6 =0x061A
0x2090A /Create q:InitialTime y:Status u:Index p:KeyHandle s:KeyName
0x2090B /Open =0x2090A 0x2090C /Delete =0x2090A 0x2090D /Query =0x2090A 0x2090E /SetValue =0x2090A
0x2090F /DeleteValue =0x2090A 0x20910 /QueryValue =0x2090A 0x20911 /EnumerateKey =0x2090A
0x20912 /EnumerateValueKey =0x2090A 0x20913 /QueryMultipleValue =0x2090A
0x20914 /SetInformation =0x2090A 0x20915 /Flush =0x2090A 0x20916 /KCBCreate =0x2090A
0x20917 /KCBDelete =0x2090A 0x20918 /KCBRundownBegin =0x2090A 0x20919 /KCBRundownEnd =0x2090A
0x2091A /Virtualize =0x2090A 0x2091B /Close =0x2090A
0x0B0A /CPU u:MHz u:NumberOfProcessors u:MemSize u:PageSize u:AllocationGranularity
0x0B0B /PhyDisk 0x0B0C /LogDisk 0x0B0D /NIC 0x0B0E /Video 0x0B0F /Services 0x0B10 /Power
0x0B11 /Network 0x0B15 /IRQ 0x0B16 /PnP 0x0B17 /IDEChannel
0x0F22 /Mark 0x0F2E /Sample p:InstructionPointer u:ThreadID h:Count b:Flags b:Rank
0x0F2F /PMCSample p:InstructionPointer u:ThreadID h:ProfileSource h:Reserved
0x0F32 /ISR 0x0F43 /ISR 0x0F33 /SysClEnter p:SysCallAddress 0x0F34 /SysClExit y:SysCallNtStatus
0x0F42 /ThreadedDPC q:InitialTime p:Routine 0x0F44 /DPC =0x0F42 0x0F45 /TimerDPC =0x0F42
0x0F48 /SetInterval u:SampleSource u:NewInterval u:OldInterval s:SourceName
0x0F49 /CollectionStart =0x0F48 0x0F4A /CollectionEnd =0x0F48
0x1120 /CreateHandle 0x1121 /CloseHandle 0x1122 /DuplicateHandle 0x1125 /TypeDCEnd 0x1127 /HandleDCEnd
0x2140A /Load p:ImageBase p:ImageSize u:ProcessID y:ImageChecksum y:TimeDateStamp y:Signature
  p:DefaultBase g:Reserved s:FileName
0x21402 /Unload =0x2140A 0x21403 /DCStart =0x2140A 0x21404 /DCStop =0x2140A
0x1820 /Stack q:EventTimeStamp u:ProcessID u:ThreadID
0x1823 /KeyDelete p:StackKey 0x1824 /KeyRundown p:StackKey
0x1825 /StackKeyKernel q:EventTimeStamp u:ProcessID u:ThreadID p:StackKey 0x1826 /StackKeyUser =0x1825
0x1A21 /SendMessage 0x1A22 /ReceiveMessage 0x1A23 /WaitForReply 0x1A24 /WaitForNewMessage 0x1A25 /Unwait
0xF000 / p:ImageBase p:ImageSize u:ProcessID y:TimeDateStamp s:OriginalFileName
0xF020 /None p:ImageBase u:ProcessID
0xF024 /DbgID_RSDS p:ImageBase u:ProcessID g:GuidSig u:Age a:PdbFileName
0xF025 /DbgID_ILRSDS =0xF024 0xF026 /DbgPPDB =0xF024 0xF028 /DbgDeterm p:ImageBase u:ProcessID
0xF040 /FileVersion u:ImageSize y:TimeDateStamp s:OrigFileName s:FileDescription s:FileVersion
  s:BinFileVersion s:VerLanguage s:ProductName s:CompanyName s:ProductVersion s:FileId s:ProgramId
0xF120 /EventInfo g:ProviderId g:EventGuid h:EventId b:Version
0xF121 /EventMapInfo g:ProviderId
0xF220 /BuildInfo f:InstallDate s:BuildLab s:ProductName
0xF221 /SystemPaths s:SystemDirectory s:SystemWindowsDirectory 0xF222 /UnknownVolume
0xF223 /VolumeMapping s:NtPath s:DosPath
0xF321 /WinSPR 0xF323 /Metrics 0xF325 /SystemConfig
)";

// PerfView leaves these to Windows, which names their provider differently.
constexpr std::string_view kLayoutsOfWindows = R"(
0x0B19 /Platform s:SystemManufacturer s:SystemProductName s:BiosDate s:BiosVersion
0x1421 /KernelBase p:ImageBase
)";

// Of a version that is older than any in the table, only the name is known.
std::optional<EventKind> kind_in(const EventLayouts& layouts, const Record& record) {
    constexpr uint32_t kNewestVersion = 4;
    std::optional<EventKind> best;
    for (uint32_t version = 0; version <= kNewestVersion; ++version) {
        auto kind = layouts.find(version << 16U | static_cast<uint16_t>(record.classic),
                                 record.pointer_size);
        if (kind && version <= record.version) {
            best = std::move(kind);
        } else if (kind && !best) {
            return EventKind{kind->name, {}};
        }
    }
    return best;
}

} // namespace

uint8_t group_of(const clr::Guid& provider) {
    const auto found = std::ranges::find(kGroups, provider, &Group::id);
    return found != kGroups.end() ? found->number : kOtherGroup;
}

std::optional<EventKind> classic_kind(const Record& record) {
    static const EventLayouts of_perfview(kClassicLayouts);
    static const EventLayouts of_windows(kLayoutsOfWindows);
    if (record.group() == kOtherGroup) {
        return std::nullopt;
    }
    const std::string unknown = fmt::format("Group({})", record.group());
    const auto found = std::ranges::find(kGroups, record.group(), &Group::number);
    Group group = found != kGroups.end() ? *found : Group{0, unknown, {}};
    auto kind = kind_in(of_windows, record);
    group.provider = kind ? "MSNT_SystemTrace" : group.provider;
    kind = kind ? kind : kind_in(of_perfview, record);
    kind = kind ? kind : EventKind{fmt::format("/Opcode({})", record.opcode), {}};
    kind->name = fmt::format("{}/{}{}", group.provider, kind->name[0] == '/' ? group.name : "",
                             kind->name != "/" ? kind->name : "");
    return kind;
}

} // namespace clrscope::formats::etl
