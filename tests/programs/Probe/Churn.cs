using System.Diagnostics;

namespace Probe;

// Does all that could trip a profiler, at once, and checks every result. It runs for the given
// time, or with zero until its input closes, and then exits while its threads are still at work.
public static class Churn
{
    public static int Run(double seconds, bool withWaits)
    {
        (string Name, Func<long> Work)[] jobs =
        [
            ("threads", Threads),
            ("garbage", Garbage),
            ("faults", () => Enumerable.Range(0, 20).Sum(_ => Runtime.CatchFault())),
            ("dynamic", () => Result(use => Unloading.WithDynamicMethod("Churned", use))),
            ("assemblies", Assemblies),
            ("libraries", () => Result(use => Unloading.WithLibrary("other", use))),
            ("children", Child),
        ];
        jobs = withWaits ? [.. jobs, ("hooked", Hooked.Work), ("contended", Contends)] : jobs;
        long[] expected = [.. jobs.Select(job => job.Work())];
        long[] rounds = new long[jobs.Length];
        foreach (int index in Enumerable.Range(0, jobs.Length))
        {
            Burn.Start(jobs[index].Name, () =>
            {
                while (jobs[index].Work() == expected[index])
                {
                    Interlocked.Increment(ref rounds[index]);
                }
                Environment.FailFast($"{jobs[index].Name} gave another result");
            });
        }
        Console.WriteLine("ready");
        if (seconds > 0)
        {
            Thread.Sleep(TimeSpan.FromSeconds(seconds));
        }
        else
        {
            Console.In.ReadToEnd();
        }
        int patience = int.Parse(Environment.GetEnvironmentVariable("CLRSCOPE_TEST_PATIENCE") ?? "1", null);
        // A thread that has hung never finishes another round.
        foreach (int index in Enumerable.Range(0, jobs.Length))
        {
            long before = Interlocked.Read(ref rounds[index]);
            bool alive = SpinWait.SpinUntil(() => Interlocked.Read(ref rounds[index]) > before, 30_000 * patience);
            Console.WriteLine($"{jobs[index].Name} {(alive ? expected[index] : "hung")}");
        }
        return 42;
    }

    private static long Result(Action<Action<Func<long, long>>> provide)
    {
        long result = 0;
        provide(work => result = work(300_000));
        return result;
    }

    private static long Threads()
    {
        long result = 0;
        Burn.Start("short-lived", () => result = Burn.Spin(300_000)).Join();
        Native.native_spin_on_own_thread(300_000);
        return result;
    }

    private static long Contends()
    {
        object gate = new();
        long sum = 0;
        Parallel.For(0, 8, index =>
        {
            lock (gate)
            {
                Thread.Sleep(1);
                sum += index;
            }
        });
        return sum;
    }

    private static long Garbage()
    {
        var texts = Enumerable.Range(0, 20_000).Select(number => $"{number}").ToList();
        return texts.Sum(text => text.Length) + new byte[200_000].Length;
    }

    private static long Assemblies()
    {
        long result = Result(use => Unloading.WithPlugin(fromMemory: false, use))
            + Result(use => Unloading.WithPlugin(fromMemory: true, use));
        Unloading.Collect();
        return result;
    }

    private static long Child()
    {
        using Process child = Process.Start(new ProcessStartInfo("/bin/sh", ["-c", "echo child; exit 3"])
        {
            RedirectStandardOutput = true,
            RedirectStandardInput = true,
        })!;
        string output = child.StandardOutput.ReadToEnd();
        child.WaitForExit();
        return output.Length * 100 + child.ExitCode;
    }
}
