// Reads the lines of list_edges, and prints each with what reflection says of it: whether the
// caller's IL can call the callee. It must run on the runtime that was recorded.
using System.Globalization;
using System.Reflection;
using CallOracle;

while (Console.ReadLine() is string line)
{
    string[] fields = line.Split('\t');
    string verdict = (Find(fields[1], fields[2]), Find(fields[4], fields[5])) is (MethodBase caller, MethodBase callee)
        ? Calls.Judge(caller, callee)
        : "unchecked";
    Console.WriteLine($"{verdict}\t{fields[0]}\t{fields[3]}\t{fields[6]}");
}

static MethodBase? Find(string path, string token)
{
    if (token == "0" || !File.Exists(path))
    {
        return null;
    }
    bool isShared = Path.GetDirectoryName(path) == Path.GetDirectoryName(typeof(object).Assembly.Location);
    Assembly assembly = isShared ? Assembly.Load(Path.GetFileNameWithoutExtension(path)) : Assembly.LoadFrom(path);
    return assembly.ManifestModule.ResolveMethod(int.Parse(token, CultureInfo.InvariantCulture));
}
