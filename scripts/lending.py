"""Runs tests/programs/Lending with its servers, for the tests and the benchmarks."""
import contextlib
import subprocess
import urllib.error
import urllib.request
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import servers

ROOT = Path(__file__).resolve().parents[1]
LENDING = ROOT / "build/dotnet/bin/Lending/release/Lending.dll"


@dataclass(frozen=True)
class Backends:
    postgres: servers.Server
    mariadb: servers.Server
    redis: servers.Server
    partner: str

    def arguments(self, folder: Path) -> list[str]:
        return [f"--postgres={self.postgres.connection}", f"--mariadb={self.mariadb.connection}",
                f"--redis={self.redis.connection}", f"--partner={self.partner}", f"--folder={folder}"]


@contextlib.contextmanager
def backends(dotnet: Path, logs: bool = True) -> Iterator[Backends]:
    command = [str(dotnet), str(LENDING), "--is-partner=true"]
    with (subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as partner,
          servers.postgres(logs=logs) as postgres, servers.mariadb(logs) as mariadb, servers.redis() as redis):
        try:
            assert partner.stdout
            yield Backends(postgres, mariadb, redis, partner.stdout.readline().strip())
        finally:
            partner.kill()


def ask_for(url: str, paths: Sequence[str], clients: int = 1) -> list[int]:
    """Returns the status of each."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def status_of(path: str) -> int:
        try:
            with opener.open(url + path, timeout=120) as response:
                response.read()
                return int(response.status)
        except urllib.error.HTTPError as error:
            return error.code

    with ThreadPoolExecutor(clients) as pool:
        return list(pool.map(status_of, paths))


def marked_line(file: str, mark: str) -> int:
    """The one line of the service's source that ends with this comment."""
    lines = (ROOT / "tests/programs/Lending" / file).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if line.endswith(f"// {mark}")]
    return number
