"""What the tests of the Clrscope library, of tests and of their tools share."""
import json
import subprocess

from harness import BUILD, CLRSCOPE, ON_WINDOWS, PATIENCE, ROOT, dotnet, environment

MARKED = BUILD / "dotnet/bin/Marked/release/Marked.dll"
SUITE = BUILD / "dotnet/bin/Suite/release/Suite.dll"
# A region whose name is markup for a page, a table and a terminal.
EXPORT = "export <b>|`\x1b[31m"


def place_of(file, remark):
    """As in a stack trace: the line of a test program that ends with this comment."""
    path = ROOT / "tests/programs" / file
    [number] = [number for number, line in enumerate(path.read_text().splitlines(), 1)
                if line.endswith(f"// line: {remark}")]
    return f"{path}:line {number}"


def answer_of(version, *words, **variables):
    done = subprocess.run([dotnet(version), MARKED, *words], capture_output=True, text=True, timeout=240 * PATIENCE,
                          env=environment(**{"CLRSCOPE_PATH": f"{CLRSCOPE}{'.exe' * ON_WINDOWS}", **variables}))
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def by_name(rows, metric):
    return {row["name"] + (f"={row['value']}" if "value" in row else ""): row["metrics"][metric] for row in rows}


def shares(amounts):
    """In percent of their sum."""
    return {name: 100 * amount / sum(amounts.values()) for name, amount in amounts.items()}
