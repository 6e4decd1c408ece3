using System.ComponentModel;
using System.Diagnostics;
using System.Runtime.InteropServices;
using System.Runtime.Versioning;
using System.Text;
using System.Text.Json;

namespace Clrscope;

/// <summary>The clrscope executable, while it runs.</summary>
internal sealed class Executable : IDisposable
{
    private const string PathVariable = "CLRSCOPE_PATH";

    private readonly Process process;
    private readonly StringBuilder messages = new();
    private readonly Thread messageReader;

    public Executable(IEnumerable<string> arguments)
    {
        var encoding = new UTF8Encoding(encoderShouldEmitUTF8Identifier: false);
        var start = new ProcessStartInfo(Find(), arguments)
        {
            RedirectStandardInput = true,
            RedirectStandardOutput = true,
            RedirectStandardError = true,
            StandardInputEncoding = encoding,
            StandardOutputEncoding = encoding,
            StandardErrorEncoding = encoding,
        };
        try
        {
            process = Process.Start(start)!;
        }
        catch (Win32Exception error)
        {
            throw new ClrscopeException(
                $"Cannot start {start.FileName}: {Marshal.GetPInvokeErrorMessage(error.NativeErrorCode)}. "
                + $"Make it executable, or set {PathVariable} to an installed clrscope.", error);
        }
        // Not on the thread pool, which the program under test may have starved.
        messageReader = new Thread(() => messages.Append(process.StandardError.ReadToEnd()))
        {
            IsBackground = true,
            Name = "Clrscope",
        };
        messageReader.UnsafeStart();
    }

    public static string OwnProcess => Environment.ProcessId.ToString(null, null);

    public static string Find()
    {
        var processor = RuntimeInformation.ProcessArchitecture;
        bool isWindows = OperatingSystem.IsWindows() && processor == Architecture.X64;
        if (!isWindows && !(OperatingSystem.IsLinux() && processor is Architecture.X64 or Architecture.Arm64))
        {
            throw new PlatformNotSupportedException(
                "clrscope runs on Linux for x86-64 and arm64 and on Windows for x86-64, "
                + $"and this is {RuntimeInformation.RuntimeIdentifier}.");
        }
        if (Environment.GetEnvironmentVariable(PathVariable) is { Length: > 0 } named)
        {
            return File.Exists(named) ? Path.GetFullPath(named) : throw new ClrscopeException(
                $"{PathVariable} is {named}, and there is no such file. Correct it, or unset it.");
        }
        // Under a test runner or a plug-in host, the base directory can be the host's.
        string?[] folders = [Path.GetDirectoryName(typeof(Executable).Assembly.Location), AppContext.BaseDirectory];
        string build = isWindows ? "windows" : processor.ToString().ToLowerInvariant();
        string program = isWindows ? "bin/clrscope.exe" : "bin/clrscope";
        string[] roots = [.. folders.Where(folder => !string.IsNullOrEmpty(folder))
            .Select(folder => Path.Combine(folder!, "clrscope-native", build))];
        string root = roots.FirstOrDefault(each => File.Exists(Path.Combine(each, program)))
            ?? throw new ClrscopeException(
                $"The clrscope executable is not in {roots[0]}, where the Clrscope package copies it. "
                + $"Build the project again, or set {PathVariable} to an installed clrscope.");
        if (OperatingSystem.IsLinux())
        {
            MakeExecutable(Path.Combine(root, program));
            MakeExecutable(Path.Combine(root, "lib/clrscope/clrscope"));
        }
        return Path.GetFullPath(Path.Combine(root, program));
    }

    /// <summary>Runs it to its end, and returns its output.</summary>
    public static string Run(params string[] arguments)
    {
        using var own = new Executable(arguments);
        own.process.StandardInput.Close();
        string output = own.process.StandardOutput.ReadToEnd();
        own.Finish();
        return output;
    }

    public static JsonElement RunForJson(params string[] arguments) => Parse(Run([.. arguments, "--json"]));

    public static JsonElement Parse(string json)
    {
        try
        {
            using var document = JsonDocument.Parse(json, new JsonDocumentOptions { MaxDepth = 1024 });
            return document.RootElement.Clone();
        }
        catch (JsonException error)
        {
            throw new ClrscopeException($"{Find()} does not answer as clrscope does. Check {PathVariable}.", error);
        }
    }

    /// <summary>Sends a line, unless that is null, and returns the next line of its output.</summary>
    public string Ask(string? line)
    {
        try
        {
            if (line != null)
            {
                process.StandardInput.Write(line + '\n');
            }
        }
        catch (IOException)
        {
            // It has ended, and its messages say why.
        }
        if (process.StandardOutput.ReadLine() is { } answer)
        {
            return answer;
        }
        Finish();
        throw new ClrscopeException($"clrscope has ended without an answer. {messages}".Trim());
    }

    /// <summary>Closes its input and waits for its end. Throws if it has failed.</summary>
    public void Finish()
    {
        WaitForEnd();
        if (process.ExitCode != 0)
        {
            throw new ClrscopeException(
                messages.Length != 0 ? messages.ToString().Trim() : $"clrscope has ended with status {process.ExitCode}.");
        }
    }

    public void Dispose()
    {
        WaitForEnd();
        process.Dispose();
    }

    private void WaitForEnd()
    {
        try
        {
            process.StandardInput.Close();
        }
        catch (IOException)
        {
            // It has ended already.
        }
        process.WaitForExit();
        messageReader.Join();
    }

    // NuGet does not keep the modes of files.
    [SupportedOSPlatform("linux")]
    private static void MakeExecutable(string file)
    {
        const UnixFileMode ByAll = UnixFileMode.UserExecute | UnixFileMode.GroupExecute | UnixFileMode.OtherExecute;
        try
        {
            if (File.GetUnixFileMode(file) is var mode && !mode.HasFlag(ByAll))
            {
                File.SetUnixFileMode(file, mode | ByAll);
            }
        }
        catch (Exception error) when (error is UnauthorizedAccessException or IOException)
        {
            // If that matters, starting it says so.
        }
    }
}
