"""Photographs the views of a recording and a snapshot of examples/Warehouse. The argument is a .NET host."""
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from browser import chromium, show, viewer

CLRSCOPE = "build/clrscope"
WAREHOUSE = [sys.argv[1], "build/dotnet/bin/Warehouse/release/Warehouse.dll"]
PICTURES: dict[str, dict[str, dict[str, object]]] = {
    "warehouse.clrscope": {"flame-graph": {"view": "flame"},
                           "timeline": {"view": "timeline", "from": 3.1, "to": 5.2, "theme": "dark"}},
    "warehouse.clrheap": {"treemap": {"view": "treemap"},
                          "paths": {"view": "paths", "subject": "System.Byte[]", "most": 3, "theme": "dark"}}}


def main(folder: Path) -> None:
    subprocess.run([CLRSCOPE, "run", "--all", "--stalls", "display", "--rate", "1000",
                    "-o", folder / "warehouse.clrscope", "--", *WAREHOUSE, "8"], check=True)
    with subprocess.Popen(WAREHOUSE, stdin=subprocess.PIPE) as target:
        time.sleep(1.5)
        subprocess.run([CLRSCOPE, "snapshot", str(target.pid), "-o", folder / "warehouse.clrheap"], check=True)
    Path("docs/pictures").mkdir(exist_ok=True)
    with chromium() as driver:
        driver.set_window_size(1200, 830)
        for file, pictures in PICTURES.items():
            with viewer(CLRSCOPE, folder / file) as (address, _):
                for name, state in pictures.items():
                    show(driver, address, **state)
                    driver.save_screenshot(f"docs/pictures/{name}.png")


with tempfile.TemporaryDirectory() as scratch:
    main(Path(scratch))
