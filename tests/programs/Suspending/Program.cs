namespace Suspending;

public sealed class Kept;

public static class Program
{
    private static readonly TaskCompletionSource Never = new();
    private static readonly AsyncLocal<string> User = new();

    // With an argument, five chains stay suspended until the input ends.
    public static void Main(string[] arguments)
    {
        if (arguments.Length == 0)
        {
            Awaiting.Program.Main([]).Wait();
            return;
        }
        for (int number = 0; number < 5; number++)
        {
            _ = Handle(number);
        }
        Console.WriteLine("ready");
        Console.ReadLine();
    }

    private static async Task Handle(int number)
    {
        User.Value = $"user {number}";
        await Load(); // the outer await
    }

    private static async Task Load()
    {
        var kept = new Kept();
        await Never.Task; // the inner await
        GC.KeepAlive(kept);
    }
}
