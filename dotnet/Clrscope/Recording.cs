using System.Text.Json;

namespace Clrscope;

/// <summary>A recording that <see cref="Profiler"/> has started. It also stops when this process ends.</summary>
public sealed class Recording : IDisposable
{
    private readonly object gate = new();
    private Executable? recorder;

    internal Recording(int processId, string path, string[] options)
    {
        Path = path;
        recorder = new Executable(["record", processId.ToString(null, null), "--control", "--output", path, .. options]);
        try
        {
            Flush();
        }
        catch
        {
            recorder.Dispose();
            throw;
        }
    }

    /// <summary>The full path of its file.</summary>
    public string Path { get; }

    /// <summary>Ends the recording, and waits until its file is complete. A second call does nothing.</summary>
    /// <exception cref="ClrscopeException">The recording has failed, as on a full disk.</exception>
    public void Stop()
    {
        lock (gate)
        {
            using Executable? own = recorder;
            recorder = null;
            own?.Finish();
        }
    }

    /// <summary>Returns what <c>clrscope report</c> prints about it.</summary>
    /// <param name="options">Options of that command, such as <c>"--metric", "alloc"</c>.</param>
    /// <exception cref="ClrscopeException">The options are wrong, or select nothing.</exception>
    public string Report(params string[] options) => Executable.Run(["report", Path, .. options]);

    /// <summary>Returns what <c>clrscope report --json</c> prints about it.</summary>
    /// <param name="options">Options of that command.</param>
    /// <exception cref="ClrscopeException">The options are wrong, or select nothing.</exception>
    public JsonElement ReportJson(params string[] options) => Executable.RunForJson(["report", Path, .. options]);

    /// <summary>The same as <see cref="Stop"/>.</summary>
    public void Dispose() => Stop();

    /// <summary>Afterwards the file has all that happened before the call.</summary>
    internal void Flush()
    {
        lock (gate)
        {
            if (recorder?.Ask("flush") is { } answer && answer != "flushed")
            {
                throw new ClrscopeException($"{Executable.Find()} does not answer as clrscope does.");
            }
        }
    }
}
