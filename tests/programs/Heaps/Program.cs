// Heaps whose contents are known by construction. The arguments pick what is planted. It then says
// that it is ready, and answers each line of input with one of output.
using System.Globalization;
using Shop;

foreach (string[] words in args.Select(argument => argument.Split('=')))
{
    Obey(words);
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
        case "store": Store.Fill(); break;
        case "grow": Store.Grow(Number()); break;
        case "hand-over": Store.HandOver(); break;
        case "roots": Roots.Plant(); break;
        case "garbage": Roots.MakeGarbage(); break;
        case "busy": Roots.KeepBusy(); break;
        case "throwers": Throwers.Start(); break;
        case "collecting": Stress.KeepCollecting(words[1]); break;
        case "clearing": Stress.KeepClearing(); break;
        case "unloading": Stress.KeepUnloading(); break;
        case "rewriting": Stress.KeepRewriting(Number()); break;
        case "fill": Stress.Fill(Number()); break;
        case "stalls": return Stress.LongestStall();
        case "leaks": Leaks.Plant(); break;
        case "values": return Values.Describe();
        case "owners": Owners.Plant(); break;
        case "native": Owners.HoldNativeMemory(); break;
        case "bulk": Owners.HoldBulk(Number()); break;
        case "replace": Owners.Replace(); break;
        case "corrupt": return Corruption.Plant(words[1]);
        case "forest": Large.Forest(Number()); break;
        case "chain": Large.Chain(Number()); break;
        case "dense": Large.Dense(Number()); break;
        case "collect": Stress.Collect(); break;
        case "": break;
        default: throw new ArgumentException(words[0]);
    }
    return "done";
}
