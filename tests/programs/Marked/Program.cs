// Uses the Clrscope library. The tests know the right answer to each case by its construction.
using System.Text.Json;
using Marked;

object result = args[0] switch
{
    "regions" => await Regions.Run(),
    "attached" => await Regions.Attached(),
    "unrecorded" => Regions.Unrecorded(),
    "itself" => Regions.OwnRecording(args[1]),
    "reader" => Reader.Run(args[1]),
    "assertions" => await Assertions.Run(args[1..]),
    _ => throw new ArgumentException(args[0]),
};
Console.WriteLine(JsonSerializer.Serialize(result));
