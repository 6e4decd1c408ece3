"""The memory and the time to read and to compare recordings whose stacks all differ."""
import os

from common import BUILD, CLRSCOPE, DOTNET, PROBE, RECORDING, SCRATCH, Words, measured, run, table

STACKS = int(os.environ.get("STACKS", 262_000))
OWN_FRAMES = 30
OLD, NEW = SCRATCH / "old.clrscope", SCRATCH / "new.clrscope"

run([CLRSCOPE, "run", "--rate", 1000, "-o", RECORDING, "--", DOTNET, PROBE, "names"])
for seed, path in enumerate((OLD, NEW), 1):
    run([BUILD / "make_recording", RECORDING, path, STACKS, OWN_FRAMES, seed])
commands: dict[str, Words] = {
    "report": ["report", OLD], "report --json": ["report", OLD, "--json"],
    "export --format folded": ["export", OLD, "--format", "folded", "-o", os.devnull],
    "export --format pprof": ["export", OLD, "--format", "pprof", "-o", os.devnull], "diff": ["diff", OLD, NEW]}
rows = []
for name, words in commands.items():
    seconds, size = measured([CLRSCOPE, *words])
    stacks = STACKS * (2 if name == "diff" else 1)
    rows.append([f"`{name}`", f"{seconds:.1f} s", f"{size / 1e6:.0f} MB", f"{size / stacks / OWN_FRAMES:.0f}"])
table(f"{STACKS:,} stacks in each file, each with {OWN_FRAMES} frames of its own",
      ["Command", "Time", "Memory", "Bytes a frame"], rows)
OLD.unlink()
NEW.unlink()
