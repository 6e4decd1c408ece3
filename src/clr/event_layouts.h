#pragma once

// The runtime's own events come without names and fields, so they are listed here: the id, the name
// that PerfView shows, and the fields of the newest version up to the first list. An older version
// has the first of them. "=N" stands for the fields of event N.
//
// b, h, u, q: unsigned, of 1, 2, 4 and 8 bytes    i, l: signed, of 4 and 8    x: q, in hexadecimal
// p: pointer    s: string    t: bool of 4 bytes    d: double    g: GUID    y: u, in hexadecimal
// a: string of bytes    f: FILETIME    S: SID after two pointers    4, 6: IP address    n: port

#include <string_view>

namespace clrscope::clr {

constexpr std::string_view kRuntimeEventLayouts = R"(
1 GC/Start u:Count u:Depth u:Reason u:Type h:ClrInstanceID q:ClientSequenceNumber
2 GC/Stop u:Count u:Depth h:ClrInstanceID
3 GC/RestartEEStop h:ClrInstanceID
4 GC/HeapStats q:GenerationSize0 q:TotalPromotedSize0 q:GenerationSize1 q:TotalPromotedSize1
  q:GenerationSize2 q:TotalPromotedSize2 q:GenerationSize3 q:TotalPromotedSize3
  q:FinalizationPromotedSize q:FinalizationPromotedCount u:PinnedObjectCount u:SinkBlockCount
  u:GCHandleCount h:ClrInstanceID q:GenerationSize4 q:TotalPromotedSize4
5 GC/CreateSegment x:Address q:Size u:Type h:ClrInstanceID
6 GC/FreeSegment x:Address h:ClrInstanceID
7 GC/RestartEEStart h:ClrInstanceID
8 GC/SuspendEEStop h:ClrInstanceID
9 GC/SuspendEEStart u:Reason u:Count h:ClrInstanceID
10 GC/AllocationTick u:AllocationAmount u:AllocationKind h:ClrInstanceID q:AllocationAmount64
  p:TypeID s:TypeName u:HeapIndex p:Address q:ObjectSize
11 GC/CreateConcurrentThread h:ClrInstanceID
12 GC/TerminateConcurrentThread h:ClrInstanceID
13 GC/FinalizersStop u:Count h:ClrInstanceID
14 GC/FinalizersStart h:ClrInstanceID
15 Type/BulkType u:Count h:ClrInstanceID
16 GC/BulkRootEdge u:Index u:Count h:ClrInstanceID
17 GC/BulkRootConditionalWeakTableElementEdge u:Index u:Count h:ClrInstanceID
18 GC/BulkNode u:Index u:Count h:ClrInstanceID
19 GC/BulkEdge u:Index u:Count h:ClrInstanceID
20 GC/SampledObjectAllocation p:Address p:TypeID u:ObjectCountForTypeSample q:TotalSizeForTypeSample
  h:ClrInstanceID
21 GC/BulkSurvivingObjectRanges u:Index u:Count h:ClrInstanceID
22 GC/BulkMovedObjectRanges u:Index u:Count h:ClrInstanceID
23 GC/GenerationRange b:Generation p:RangeStart q:RangeUsedLength q:RangeReservedLength
  h:ClrInstanceID
25 GC/MarkStackRoots u:HeapNum h:ClrInstanceID
26 GC/MarkFinalizeQueueRoots u:HeapNum h:ClrInstanceID
27 GC/MarkHandles u:HeapNum h:ClrInstanceID
28 GC/MarkCards u:HeapNum h:ClrInstanceID
29 GC/FinalizeObject p:TypeID p:ObjectID h:ClrInstanceID
30 GC/SetGCHandle p:HandleID p:ObjectID u:Kind u:Generation x:AppDomainID h:ClrInstanceID
31 GC/DestoryGCHandle p:HandleID h:ClrInstanceID
32 GC/SampledObjectAllocation =20
33 GC/PinObjectAtGCTime p:HandleID p:ObjectID q:ObjectSize s:TypeName h:ClrInstanceID
34 GC/PinPlugAtGCTime
35 GC/Triggered u:Reason h:ClrInstanceID
36 GC/BulkRootCCW u:Count h:ClrInstanceID
37 GC/BulkRCW u:Count h:ClrInstanceID
38 GC/BulkRootStaticVar u:Count x:AppDomainID h:ClrInstanceID
39 GC/DynamicTraceEvent s:Name u:DataSize
44 IOThreadCreation/Start u:IOThreadCount u:RetiredIOThreads h:ClrInstanceID
45 IOThreadCreation/Stop =44
46 IOThreadRetirement/Start =44
47 IOThreadRetirement/Stop =44
50 ThreadPoolWorkerThread/Start u:ActiveWorkerThreadCount u:RetiredWorkerThreadCount h:ClrInstanceID
51 ThreadPoolWorkerThread/Stop =50
52 ThreadPoolWorkerThreadRetirement/Start =50
53 ThreadPoolWorkerThreadRetirement/Stop =50
54 ThreadPoolWorkerThreadAdjustment/Sample d:Throughput h:ClrInstanceID
55 ThreadPoolWorkerThreadAdjustment/Adjustment d:AverageThroughput u:NewWorkerThreadCount u:Reason
  h:ClrInstanceID
56 ThreadPoolWorkerThreadAdjustment/Stats d:Duration d:Throughput d:ThreadWave d:ThroughputWave
  d:ThroughputErrorEstimate d:AverageThroughputErrorEstimate d:ThroughputRatio d:Confidence
  d:NewControlSetting h:NewThreadWaveMagnitude h:ClrInstanceID
57 ThreadPoolWorkerThread/Wait =50
58 YieldProcessorMeasurement/Info h:ClrInstanceID d:NsPerYield d:EstablishedNsPerYield
59 ThreadPoolMinMaxThreads/Info h:MinWorkerThreads h:MaxWorkerThreads h:MinIOCompletionThreads
  h:MaxIOCompletionThreads h:ClrInstanceID
60 ThreadPoolWorkingThreadCount/Start u:Count h:ClrInstanceID
61 ThreadPool/Enqueue p:WorkID h:ClrInstanceID
62 ThreadPool/Dequeue p:WorkID h:ClrInstanceID
63 ThreadPool/IOEnqueue p:NativeOverlapped p:Overlapped t:MultiDequeues h:ClrInstanceID
64 ThreadPool/IODequeue p:NativeOverlapped p:Overlapped h:ClrInstanceID
65 ThreadPool/IOPack =64
70 Thread/Creating p:ID h:ClrInstanceID
71 Thread/Running p:ID h:ClrInstanceID
72 Method/MethodDetails x:MethodID x:TypeID u:MethodToken u:TypeParameterCount x:LoaderModuleID
73 TypeLoad/Start u:TypeLoadStartID h:ClrInstanceID
74 TypeLoad/Stop u:TypeLoadStartID h:ClrInstanceID h:LoadLevel x:TypeID s:TypeName
80 Exception/Start s:ExceptionType s:ExceptionMessage p:ExceptionEIP u:ExceptionHRESULT
  h:ExceptionFlags h:ClrInstanceID
81 Contention/Start b:ContentionFlags h:ClrInstanceID p:LockID p:AssociatedObjectID
  q:LockOwnerThreadID
82 ClrStack/Walk h:ClrInstanceID b:Reserved1 b:Reserved2 u:FrameCount
83 AppDomainResourceManagement/MemAllocated x:AppDomainID q:Allocated h:ClrInstanceID
84 AppDomainResourceManagement/MemSurvived x:AppDomainID q:Survived q:ProcessSurvived
  h:ClrInstanceID
85 AppDomainResourceManagement/ThreadCreated x:ManagedThreadID x:AppDomainID u:Flags
  u:ManagedThreadIndex u:OSThreadID h:ClrInstanceID
86 AppDomainResourceManagement/ThreadTerminated x:ManagedThreadID x:AppDomainID h:ClrInstanceID
87 AppDomainResourceManagement/DomainEnter =86
88 ILStub/StubGenerated h:ClrInstanceID x:ModuleID x:StubMethodID u:StubFlags
  u:ManagedInteropMethodToken s:ManagedInteropMethodNamespace s:ManagedInteropMethodName
  s:ManagedInteropMethodSignature s:NativeMethodSignature s:StubMethodSignature s:StubMethodILCode
89 ILStub/StubCacheHit h:ClrInstanceID x:ModuleID x:StubMethodID u:ManagedInteropMethodToken
  s:ManagedInteropMethodNamespace s:ManagedInteropMethodName s:ManagedInteropMethodSignature
90 Contention/LockCreated p:LockID p:AssociatedObjectID h:ClrInstanceID
91 Contention/Stop b:ContentionFlags h:ClrInstanceID d:DurationNs
141 Method/Load x:MethodID x:ModuleID x:MethodStartAddress u:MethodSize u:MethodToken u:MethodFlags
  h:ClrInstanceID x:ReJITID
142 Method/Unload =141
143 Method/LoadVerbose x:MethodID x:ModuleID x:MethodStartAddress u:MethodSize u:MethodToken
  u:MethodFlags s:MethodNamespace s:MethodName s:MethodSignature h:ClrInstanceID x:ReJITID
144 Method/UnloadVerbose =143
145 Method/JittingStarted x:MethodID x:ModuleID u:MethodToken u:MethodILSize s:MethodNamespace
  s:MethodName s:MethodSignature h:ClrInstanceID
146 Method/MemoryAllocatedForJitCode x:MethodID x:ModuleID q:JitHotCodeRequestSize
  q:JitRODataRequestSize q:AllocatedSizeForJitCode u:JitAllocFlag h:ClrInstanceID
151 Loader/DomainModuleLoad x:ModuleID x:AssemblyID x:AppDomainID u:ModuleFlags u:Reserved1
  s:ModuleILPath s:ModuleNativePath h:ClrInstanceID
152 Loader/ModuleLoad x:ModuleID x:AssemblyID u:ModuleFlags u:Reserved1 s:ModuleILPath
  s:ModuleNativePath h:ClrInstanceID g:ManagedPdbSignature u:ManagedPdbAge s:ManagedPdbBuildPath
  g:NativePdbSignature u:NativePdbAge s:NativePdbBuildPath
153 Loader/ModuleUnload =152
154 Loader/AssemblyLoad x:AssemblyID x:AppDomainID x:BindingID u:AssemblyFlags
  s:FullyQualifiedAssemblyName h:ClrInstanceID
155 Loader/AssemblyUnload =154
156 Loader/AppDomainLoad x:AppDomainID u:AppDomainFlags s:AppDomainName u:AppDomainIndex
  h:ClrInstanceID
157 Loader/AppDomainUnload =156
158 Loader/ModuleRangeLoad h:ClrInstanceID x:ModuleID u:RangeBegin u:RangeSize b:RangeType
159 Method/R2RGetEntryPoint x:MethodID s:MethodNamespace s:MethodName s:MethodSignature x:EntryPoint
  h:ClrInstanceID
160 Method/R2RGetEntryPointStart x:MethodID h:ClrInstanceID
185 Method/InliningSucceeded s:MethodBeingCompiledNamespace s:MethodBeingCompiledName
  s:MethodBeingCompiledNameSignature s:InlinerNamespace s:InlinerName s:InlinerNameSignature
  s:InlineeNamespace s:InlineeName s:InlineeNameSignature h:ClrInstanceID
186 Method/InliningFailedAnsi s:MethodBeingCompiledNamespace s:MethodBeingCompiledName
  s:MethodBeingCompiledNameSignature s:InlinerNamespace s:InlinerName s:InlinerNameSignature
  s:InlineeNamespace s:InlineeName s:InlineeNameSignature t:FailAlways
187 Runtime/Start h:ClrInstanceID h:Sku h:BclMajorVersion h:BclMinorVersion h:BclBuildNumber
  h:BclQfeNumber h:VMMajorVersion h:VMMinorVersion h:VMBuildNumber h:VMQfeNumber u:StartupFlags
  b:StartupMode s:CommandLine g:ComObjectGuid s:RuntimeDllPath
188 Method/TailCallSucceeded s:MethodBeingCompiledNamespace s:MethodBeingCompiledName
  s:MethodBeingCompiledNameSignature s:CallerNamespace s:CallerName s:CallerNameSignature
  s:CalleeNamespace s:CalleeName s:CalleeNameSignature t:TailPrefix u:TailCallType h:ClrInstanceID
189 Method/TailCallFailedAnsi s:MethodBeingCompiledNamespace s:MethodBeingCompiledName
  s:MethodBeingCompiledNameSignature s:CallerNamespace s:CallerName s:CallerNameSignature
  s:CalleeNamespace s:CalleeName s:CalleeNameSignature t:TailPrefix
190 Method/ILToNativeMap x:MethodID x:ReJITID b:MethodExtent h:CountOfMapEntries
191 Method/TailCallFailed s:MethodBeingCompiledNamespace s:MethodBeingCompiledName
  s:MethodBeingCompiledNameSignature s:CallerNamespace s:CallerName s:CallerNameSignature
  s:CalleeNamespace s:CalleeName s:CalleeNameSignature t:TailPrefix s:FailReason h:ClrInstanceID
192 Method/InliningFailed s:MethodBeingCompiledNamespace s:MethodBeingCompiledName
  s:MethodBeingCompiledNameSignature s:InlinerNamespace s:InlinerName s:InlinerNameSignature
  s:InlineeNamespace s:InlineeName s:InlineeNameSignature t:FailAlways s:FailReason h:ClrInstanceID
200 GarbageCollection/IncreaseMemoryPressure q:BytesAllocated h:ClrInstanceID
201 GarbageCollection/DecreaseMemoryPressure q:BytesFreed h:ClrInstanceID
202 GC/MarkWithType u:HeapNum h:ClrInstanceID u:Type q:Bytes
203 GC/Join u:Heap u:JoinTime u:JoinType h:ClrInstanceID u:JoinID
204 GC/PerHeapHistory h:ClrInstanceID p:FreeListAllocated p:FreeListRejected p:EndOfSegAllocated
  p:CondemnedAllocated p:PinnedAllocated p:PinnedAllocatedAdvance u:RunningFreeListEfficiency
  u:CondemnReasons0 u:CondemnReasons1 u:CompactMechanisms u:ExpandMechanisms u:HeapIndex
  p:ExtraGen0Commit u:Count
205 GC/GlobalHeapHistory q:FinalYoungestDesired i:NumHeaps u:CondemnedGeneration
  u:Gen0ReductionCount u:Reason u:GlobalMechanisms h:ClrInstanceID u:PauseMode u:MemoryPressure
  u:CondemnReasons0 u:CondemnReasons1 u:Count
206 GC/GenAwareBegin u:Count h:ClrInstanceID
207 GC/GenAwareEnd u:Count h:ClrInstanceID
208 GC/LOHCompact h:ClrInstanceID h:Count
209 GC/FitBucketInfo h:ClrInstanceID h:BucketKind q:TotalSize h:Count
240 DebugIPCEvent/Start
241 DebugIPCEvent/Stop
242 DebugExceptionProcessing/Start
243 DebugExceptionProcessing/Stop
250 ExceptionCatch/Start x:EntryEIP x:MethodID s:MethodName h:ClrInstanceID
251 ExceptionCatch/Stop
252 ExceptionFinally/Start =250
253 ExceptionFinally/Stop
254 ExceptionFilter/Start =250
255 ExceptionFilter/Stop
256 Exception/Stop
260 CodeSymbols/Start x:ModuleId h:TotalChunks h:ChunkNumber u:ChunkLength
270 EventSourceEvent i:EventID s:EventName s:EventSourceName s:Payload
280 TieredCompilation/Settings h:ClrInstanceID u:Flags
281 TieredCompilation/Pause h:ClrInstanceID
282 TieredCompilation/Resume h:ClrInstanceID u:NewMethodCount
283 TieredCompilation/BackgroundJitStart h:ClrInstanceID u:PendingMethodCount
284 TieredCompilation/BackgroundJitStop h:ClrInstanceID u:PendingMethodCount u:JittedMethodCount
290 AssemblyLoader/Start h:ClrInstanceID s:AssemblyName s:AssemblyPath s:RequestingAssembly
  s:AssemblyLoadContext s:RequestingAssemblyLoadContext
291 AssemblyLoader/Stop h:ClrInstanceID s:AssemblyName s:AssemblyPath s:RequestingAssembly
  s:AssemblyLoadContext s:RequestingAssemblyLoadContext t:Success s:ResultAssemblyName
  s:ResultAssemblyPath t:Cached
292 AssemblyLoader/ResolutionAttempted h:ClrInstanceID s:AssemblyName h:Stage s:AssemblyLoadContext
  h:Result s:ResultAssemblyName s:ResultAssemblyPath s:ErrorMessage
293 AssemblyLoader/AssemblyLoadContextResolvingHandlerInvoked h:ClrInstanceID s:AssemblyName
  s:HandlerName s:AssemblyLoadContext s:ResultAssemblyName s:ResultAssemblyPath
294 AssemblyLoader/AppDomainAssemblyResolveHandlerInvoked h:ClrInstanceID s:AssemblyName
  s:HandlerName s:ResultAssemblyName s:ResultAssemblyPath
295 AssemblyLoader/AssemblyLoadFromResolveHandlerInvoked h:ClrInstanceID s:AssemblyName
  t:IsTrackedLoad s:RequestingAssemblyPath s:ComputedRequestedAssemblyPath
296 AssemblyLoader/KnownPathProbed h:ClrInstanceID s:FilePath h:Source i:Result
297 JitInstrumentationData/InstrumentationData h:ClrInstanceID u:MethodFlags u:DataSize x:MethodID
298 JitInstrumentationDataVerbose/InstrumentationData h:ClrInstanceID u:MethodFlags u:DataSize
  x:MethodID x:ModuleID u:MethodToken s:MethodNamespace s:MethodName s:MethodSignature
299 Profiler/Message h:ClrInstanceID s:Message
300 ExecutionCheckpoint/ExecutionCheckpoint h:ClrInstanceID s:Name l:Timestamp
301 WaitHandleWait/Start b:WaitSource p:AssociatedObjectID h:ClrInstanceID
302 WaitHandleWait/Stop h:ClrInstanceID
303 AllocationSampling/AllocationSampled u:AllocationKind h:ClrInstanceID p:TypeID s:TypeName
  p:Address q:ObjectSize q:SampledByteOffset
)";

constexpr std::string_view kRundownEventLayouts = R"(
10 GC/SettingsRundown q:HardLimit q:LOHThreshold q:PhysicalMemoryConfig q:Gen0MinBudgetConfig
  q:Gen0MaxBudgetConfig u:HighMemPercentConfig u:BitSettings h:ClrInstanceID
141 Method/DCStart x:MethodID x:ModuleID x:MethodStartAddress u:MethodSize u:MethodToken
  u:MethodFlags h:ClrInstanceID x:ReJITID
142 Method/DCStop =141
143 Method/DCStartVerbose x:MethodID x:ModuleID x:MethodStartAddress u:MethodSize u:MethodToken
  u:MethodFlags s:MethodNamespace s:MethodName s:MethodSignature h:ClrInstanceID x:ReJITID
144 Method/DCStopVerbose =143
145 Method/DCStartComplete h:ClrInstanceID
146 Method/DCStopComplete h:ClrInstanceID
147 Method/DCStartInit h:ClrInstanceID
148 Method/DCStopInit h:ClrInstanceID
149 Method/ILToNativeMapDCStart x:MethodID x:ReJITID b:MethodExtent h:CountOfMapEntries
150 Method/ILToNativeMapDCStop =149
151 Loader/DomainModuleDCStart x:ModuleID x:AssemblyID x:AppDomainID u:ModuleFlags u:Reserved1
  s:ModuleILPath s:ModuleNativePath h:ClrInstanceID
152 Loader/DomainModuleDCStop =151
153 Loader/ModuleDCStart x:ModuleID x:AssemblyID u:ModuleFlags u:Reserved1 s:ModuleILPath
  s:ModuleNativePath h:ClrInstanceID g:ManagedPdbSignature u:ManagedPdbAge s:ManagedPdbBuildPath
  g:NativePdbSignature u:NativePdbAge s:NativePdbBuildPath
154 Loader/ModuleDCStop =153
155 Loader/AssemblyDCStart x:AssemblyID x:AppDomainID x:BindingID u:AssemblyFlags
  s:FullyQualifiedAssemblyName h:ClrInstanceID
156 Loader/AssemblyDCStop =155
157 Loader/AppDomainDCStart x:AppDomainID u:AppDomainFlags s:AppDomainName u:AppDomainIndex
  h:ClrInstanceID
158 Loader/AppDomainDCStop =157
159 Loader/ThreadDCStop x:ManagedThreadID x:AppDomainID u:Flags u:ManagedThreadIndex u:OSThreadID
  h:ClrInstanceID
187 Runtime/Start h:ClrInstanceID h:Sku h:BclMajorVersion h:BclMinorVersion h:BclBuildNumber
  h:BclQfeNumber h:VMMajorVersion h:VMMinorVersion h:VMBuildNumber h:VMQfeNumber u:StartupFlags
  b:StartupMode s:CommandLine g:ComObjectGuid s:RuntimeDllPath
280 TieredCompilationRundown/SettingsDCStart h:ClrInstanceID u:Flags
300 ExecutionCheckpointRundown/ExecutionCheckpointDCEnd h:ClrInstanceID s:Name l:Timestamp
)";

// Those that PerfView turns on.
constexpr std::string_view kPrivateEventLayouts = R"(
1 GC/Decision 2 GC/Settings q:SegmentSize q:LargeObjectSegmentSize t:ServerGC h:ClrInstanceID
3 GC/Optimized 4 GC/PerHeapHistory
5 GC/GlobalHeapHistory q:FinalYoungestDesired i:NumHeaps u:CondemnedGeneration u:Gen0ReductionCount
  u:Reason u:GlobalMechanisms h:ClrInstanceID
6 GC/Join u:Heap u:JoinTime u:JoinType h:ClrInstanceID
7 GC/MarkStackRoots u:HeapNum h:ClrInstanceID
8 GC/MarkFinalizeQueueRoots =7 9 GC/MarkHandles =7 10 GC/MarkCards =7
11 GC/BGCStart h:ClrInstanceID
12 GC/BGC1stNonCondStop =11 13 GC/BGC1stConStop =11 14 GC/BGC2ndNonConStart =11
15 GC/BGC2ndNonConStop =11 16 GC/BGC2ndConStart =11 17 GC/BGC2ndConStop =11 18 GC/BGCPlanStop =11
19 GC/BGCSweepStop =11 20 GC/BGCDrainMark 21 GC/BGCRevisit 22 GC/BGCOverflow
23 GC/BGCAllocWaitStart 24 GC/BGCAllocWaitStop 25 GC/FullNotify
151 ClrStack/Walk h:ClrInstanceID b:Reserved1 b:Reserved2 u:FrameCount
159 Binding/PolicyPhaseStart u:AppDomainID u:LoadContextID u:FromLoaderCache u:DynamicLoad
  s:AssemblyCodebase s:AssemblyName h:ClrInstanceID
160 Binding/PolicyPhaseStop =159 161 Binding/NgenPhaseStart =159 162 Binding/NgenPhaseStop =159
163 Binding/LoopupAndProbingPhaseStart =159 164 Binding/LookupAndProbingPhaseStop =159
165 Binding/LoaderPhaseStart =159 166 Binding/LoaderPhaseStop =159 167 Binding/PhaseStart =159
168 Binding/PhaseStop =159 169 Binding/DownloadPhaseStart =159 170 Binding/DownloadPhaseStop =159
171 Binding/LoaderAssemblyInitPhaseStart =159 172 Binding/LoaderAssemblyInitPhaseStop =159
173 Binding/LoaderMappingPhaseStart =159 174 Binding/LoaderMappingPhaseStop =159
175 Binding/LoaderDeliverEventPhaseStart =159 176 Binding/LoaderDeliverEventsPhaseStop =159
188 NgenBinder/NgenBind h:ClrInstanceID x:BindingID u:ReasonCode s:AssemblyName
196 Binding/FusionMessage h:ClrInstanceID t:Prepend s:Message
)";

constexpr std::string_view kSamplerEventLayouts = "0 Thread/Sample u:Type";

} // namespace clrscope::clr
