namespace Clrscope.Assertions;

/// <summary>One recording for all the assertions that run at once, since a process takes only four.</summary>
internal sealed class SharedRecording(params string[] options)
{
    public static readonly SharedRecording OfObjects = new("--assertions", "--no-code");
    public static readonly SharedRecording OfOperations = new("--io", "--no-code");

    private readonly object gate = new();
    private TemporaryFolder? folder;
    private Recording? recording;
    private int users;

    public Recording Join()
    {
        lock (gate)
        {
            if (recording == null)
            {
                AgentPreparation.LoadClassesOfAsyncLocals();
                folder = new TemporaryFolder();
                try
                {
                    recording = Profiler.StartRecording(folder.PathOf("assertions.clrscope"), options);
                }
                catch
                {
                    folder.Dispose();
                    throw;
                }
            }
            users++;
            return recording;
        }
    }

    public void Leave()
    {
        lock (gate)
        {
            if (--users == 0)
            {
                using (folder)
                using (recording)
                {
                    recording = null;
                }
            }
        }
    }
}
