"""A job for the SDK's C# compiler: a large program that this project did not write."""
import random
import shutil
from pathlib import Path

USINGS = "using System.Collections.Generic;\nusing System.Linq;\nusing System.Threading.Tasks;\n"
CLASS = """
public sealed record Item{n}(int Id, string Name, Item{other}? Next);

public static class Store{n}
{{
    public static async Task<int> Count(IEnumerable<Item{n}> items)
    {{
        await Task.Yield();
        var groups = items.Where(item => item.Id % {divisor} == 0).GroupBy(item => item.Name.Length)
            .ToDictionary(group => group.Key, group => group.Select(item => $"{{item.Id}}: {{item.Next}}").ToList());
        return groups.Values.Sum(
            list => list is [var first, .., {{ Length: > {divisor} }}] ? first.Length : list.Count);
    }}
}}
"""


def compile_command(host: Path, folder: Path, files: int) -> list[str]:
    """Writes the sources. The command makes folder/Made.dll, the same every time."""
    sdk = Path(shutil.which("dotnet") or "dotnet").resolve().parent
    compiler = max(sdk.glob("sdk/10.*/Roslyn/bincore/csc.dll"))
    references = max(sdk.glob("packs/Microsoft.NETCore.App.Ref/10.*/ref/net10.0"))
    choices = random.Random(1)
    words = ["-nologo", "-deterministic", "-optimize", "-nullable:enable", "-target:library", "-debug:embedded",
             f"-out:{folder / 'Made.dll'}", *(f"-reference:{path}" for path in sorted(references.glob("*.dll")))]
    for file in range(files):
        path = folder / f"Part{file}.cs"
        path.write_text(USINGS + "".join(
            CLASS.format(n=number, other=choices.randrange(10 * files), divisor=choices.randrange(2, 99))
            for number in range(10 * file, 10 * file + 10)))
        words.append(str(path))
    return [str(host), str(compiler), *words]
