using System.Diagnostics;

namespace Bank;

public static class Children
{
    // From now on the class library has its own copy of the environment, as in a shell.
    public static void SetVariable(string name, string value) => Environment.SetEnvironmentVariable(name, value);

    // The environment that a child gets, on one line.
    public static string Variables()
    {
        using Process child = Process.Start(new ProcessStartInfo("/usr/bin/env", "-0") { RedirectStandardOutput = true })!;
        return child.StandardOutput.ReadToEnd().Replace('\n', ' ');
    }
}
