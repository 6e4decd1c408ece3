// A tool must be a .NET program. This one turns into the native clrscope, in the same process.
// Windows cannot do that, so there it waits for it.
using System.Diagnostics;
using System.Runtime.InteropServices;

string windows = Path.Combine(AppContext.BaseDirectory, "native", "windows", "bin", "clrscope.exe");
if (OperatingSystem.IsWindows() && File.Exists(windows))
{
    // Both get Ctrl-C from the console.
    Console.CancelKeyPress += (_, press) => press.Cancel = true;
    using Process child = Process.Start(windows, args);
    child.WaitForExit();
    return child.ExitCode;
}
string processor = RuntimeInformation.OSArchitecture.ToString().ToLowerInvariant();
string root = Path.Combine(AppContext.BaseDirectory, "native", processor);
if (!OperatingSystem.IsLinux() || !Directory.Exists(root))
{
    Console.Error.WriteLine($"clrscope: this package has no build for {RuntimeInformation.RuntimeIdentifier}. On Linux for x86-64 or arm64, build it there with install.sh.");
    return 1;
}
string launcher = Path.Combine(root, "bin/clrscope");
try
{
    // NuGet does not keep the modes of files.
    foreach (string file in (string[])[launcher, Path.Combine(root, "lib/clrscope/clrscope")])
    {
        if (!File.GetUnixFileMode(file).HasFlag(UnixFileMode.OtherExecute))
        {
            File.SetUnixFileMode(file, (UnixFileMode)0b111_101_101);
        }
    }
}
catch (UnauthorizedAccessException)
{
    // It may run all the same.
}
// The runtime would remove these as it ends.
foreach (string kind in (string[])["dotnet-diagnostic", "clr-debug-pipe"])
{
    string start = File.ReadAllText("/proc/self/stat").Split(')')[^1].Split(' ')[20];
    foreach (string ending in (string[])["socket", "in", "out"])
    {
        _ = unlink(Path.Combine(Path.GetTempPath(), $"{kind}-{Environment.ProcessId}-{start}-{ending}"));
    }
}
// It also ignores SIGPIPE, which a program under `run` would inherit.
const int BrokenPipe = 13;
_ = signal(BrokenPipe, 0);
_ = execv(launcher, [launcher, .. args, null]);
Console.Error.WriteLine($"clrscope: cannot start {launcher}: {Marshal.GetLastPInvokeErrorMessage()}. Run it once as the user who installed it.");
return 1;

[DllImport("libc", SetLastError = true)]
static extern int execv(string path, string?[] arguments);

[DllImport("libc")]
static extern nint signal(int number, nint handler);

[DllImport("libc")]
static extern int unlink(string path);
