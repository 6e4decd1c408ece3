namespace Clrscope;

/// <summary>Marks parts of a program for clrscope, and records the program from within.</summary>
public static class Profiler
{
    // A process serves four clients at once, and recordings may need the other three.
    private static readonly object OneSnapshot = new();

    /// <summary>Whether clrscope is recording this process, whoever has started it.</summary>
    public static bool IsRecording => AgentEvents.Log.IsEnabled();

    /// <summary>The path of the clrscope executable that this library runs.</summary>
    /// <exception cref="ClrscopeException">It is missing.</exception>
    /// <exception cref="PlatformNotSupportedException">clrscope does not run on this platform.</exception>
    public static string ExecutablePath => Executable.Find();

    /// <summary>
    /// Begins a region, by which reports group and filter. It flows across awaits, and into the tasks and threads
    /// that are started in it. Without a recording it takes a few nanoseconds, and allocates nothing.
    /// </summary>
    /// <param name="name">Up to 100 characters of it are kept.</param>
    /// <example><code>using (Profiler.Region("import")) { await ImportAsync(); }</code></example>
    public static ProfilerScope Region(string name) => ProfilerScope.Begin(name ?? "", null);

    /// <summary>
    /// Gives a label to the work that follows. It flows as a region does, and replaces an outer label of its name.
    /// </summary>
    /// <param name="name">Letters, digits and '_'. Any other character becomes '_'.</param>
    /// <param name="value">Up to 100 characters of it are kept.</param>
    public static ProfilerScope Label(string name, string? value) => ProfilerScope.Begin(name ?? "", value ?? "");

    /// <summary>Starts a recording of this process. It returns once samples are being taken.</summary>
    /// <param name="path">The file to write.</param>
    /// <param name="options">Options of <c>clrscope record</c>, such as <c>"--alloc"</c>. The default is CPU time.</param>
    /// <exception cref="ClrscopeException">clrscope is missing, or cannot attach.</exception>
    /// <exception cref="PlatformNotSupportedException">clrscope does not run on this platform.</exception>
    public static Recording StartRecording(string path, params string[] options) =>
        StartRecording(Environment.ProcessId, path, options);

    /// <summary>Starts a recording of another .NET process.</summary>
    /// <param name="processId">Its id.</param>
    /// <param name="path">The file to write.</param>
    /// <param name="options">Options of <c>clrscope record</c>.</param>
    /// <exception cref="ClrscopeException">clrscope is missing, or cannot attach.</exception>
    /// <exception cref="PlatformNotSupportedException">clrscope does not run on this platform.</exception>
    public static Recording StartRecording(int processId, string path, params string[] options) =>
        new(processId, Path.GetFullPath(path), options);

    /// <summary>Saves the managed heap of this process, with a short pause.</summary>
    /// <param name="path">The file to write.</param>
    /// <param name="withValues">Whether to keep the values of strings and fields, which can be secrets.</param>
    /// <exception cref="ClrscopeException">clrscope is missing, or cannot attach.</exception>
    /// <exception cref="PlatformNotSupportedException">clrscope does not run on this platform.</exception>
    public static void TakeSnapshot(string path, bool withValues = false)
    {
        string[] arguments = ["snapshot", Executable.OwnProcess, "--output", Path.GetFullPath(path)];
        lock (OneSnapshot)
        {
            Executable.Run(withValues ? [.. arguments, "--values"] : arguments);
        }
        if (!File.Exists(path))
        {
            throw new ClrscopeException($"{ExecutablePath} has written no snapshot, so it is not clrscope. Check CLRSCOPE_PATH.");
        }
    }
}
