// Hangs and crashes whose cause is known by construction. The arguments pick what is planted. It then
// says that it is ready, and answers each line of input with one of output.
using System.Globalization;
using Bank;

foreach (string argument in args)
{
    Obey(argument.Split('='));
}
Console.WriteLine("ready");
while (Console.ReadLine() is string line)
{
    Console.WriteLine(Obey(line.Split('=')));
}

static string Obey(string[] words)
{
    int Number() => int.Parse(words[1], CultureInfo.InvariantCulture);
    switch (words[0])
    {
        case "healthy": Healthy.KeepWorking(); break;
        case "deadlock": Deadlocks.Plant(words[1]); break;
        case "async": AsyncHangs.Plant(words[1]); break;
        case "initializer": Hangs.BlockInitializer(); break;
        case "exit": Hangs.BlockExit(); break;
        case "abandon": Deadlocks.Abandon(); break;
        case "starve": Hangs.Starve(); break;
        case "finalizer": Hangs.BlockFinalizer(); break;
        case "hold-up": Hangs.HoldUpCollection(words[1]); break;
        case "holder": Hangs.StartHolder(words[1]); break;
        case "variable": Children.SetVariable(words[1], words[2]); break;
        case "child-variables": return Children.Variables();
        case "crash" when words[1] == "overflow-of-main": Crashes.Ping(0); break;
        case "crash": Crashes.Plant(words[1]); break;
        case "throw": Crashes.ThrowAndCatch(); break;
        case "hoard": Crashes.Hoard(Number()); break;
        case "forest": Crashes.Forest(Number()); break;
        case "locks": HeldLocks.Plant(); break;
        case "awaits": Awaits.Plant(); break;
        case "errors": Errors.Plant(); break;
        case "frames": Frames.Plant(); break;
        case "nulls": Nulls.Plant(); break;
        case "code": return Code.Plant();
        case "": break;
        default: throw new ArgumentException(words[0]);
    }
    return "done";
}
