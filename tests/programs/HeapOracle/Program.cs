// Prints what ClrMD counts in a core, as {"0xMETHODTABLE": [count, bytes]}.
// With "stacks" after the file: the managed frames of each thread.
using System.Runtime.InteropServices;
using System.Text.Json;
using Microsoft.Diagnostics.Runtime;

// The runtime's files are on this machine, and no symbol server is to be asked.
using DataTarget target = DataTarget.LoadDump(args[0], new DataTargetOptions { SymbolPaths = [] });
ClrInfo info = target.ClrVersions.Single();
// A core of createdump lacks the version that the library would be checked against.
string library = Path.Combine(Path.GetDirectoryName(info.ModuleInfo.FileName)!, OperatingSystem.IsWindows() ? "mscordaccore.dll" : "libmscordaccore.so");
using ClrRuntime runtime = info.CreateRuntime(library, ignoreMismatch: true);
if (args.Length > 1)
{
    Console.WriteLine(JsonSerializer.Serialize(runtime.Threads.Where(thread => thread.IsAlive).ToDictionary(
        thread => thread.OSThreadId,
        thread => thread.EnumerateStackTrace().Where(frame => frame.Kind == ClrStackFrameKind.ManagedMethod)
            .Select(frame => new { name = frame.Method?.Name, stack_pointer = frame.StackPointer }))));
    return;
}
var totals = new Dictionary<ulong, (ulong Count, ulong Bytes)>();
foreach (ClrObject item in runtime.Heap.EnumerateObjects())
{
    if (!item.IsFree)
    {
        ref var total = ref CollectionsMarshal.GetValueRefOrAddDefault(totals, item.Type!.MethodTable, out _);
        total = (total.Count + 1, total.Bytes + item.Size);
    }
}
Console.WriteLine(JsonSerializer.Serialize(totals.ToDictionary(entry => $"0x{entry.Key:x}", entry => new[] { entry.Value.Count, entry.Value.Bytes })));
