// What a garbage collector must get right, and bugs that only one collector shows. Most commands
// print one line of JSON.
using System.Globalization;
using System.Text.Json;
using Collected;

int Number(int index) => int.Parse(args[index], CultureInfo.InvariantCulture);

object result = args[0] switch
{
    "lifetimes" => Lifetimes.All(),
    "shapes" => Shapes.All(),
    "plugins" => Plugins.LoadAndUnload(Number(1)),
    "graph" => Graph.Mutate(Number(1), Number(2)),
    "api" => Api.Describe(),
    "regions" => Api.NoGcRegions(),
    "give-back" => Limits.GiveBack(),
    "hoard" => Limits.Hoard(Number(1)),
    "pins" => Limits.PinMany(Number(1)),
    "churn" => Churn.Run(Number(1), Number(2), Number(3)),
    "bug" => Bugs.Plant(args[1]),
    "wait" => Limits.HoldAndWait(Number(1)),
    "exit" => Environment.ExitCode = Number(1),
    _ => throw new ArgumentException(args[0]),
};
Console.WriteLine(result as string ?? JsonSerializer.Serialize(result));
