"""Real database servers for the tests and the benchmarks. Each has a folder of its own, and logs its statements."""
import contextlib
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Server:
    connection: str  # the string for .NET
    folder: Path

    def logged(self, text: str) -> int:
        """How many lines of its log have this."""
        return sum(text in line for line in (self.folder / "log").read_text().splitlines())


@contextlib.contextmanager
def own_folder() -> Iterator[tuple[Path, str | None]]:
    """With the user to run as, since the servers refuse to run as root."""
    with tempfile.TemporaryDirectory() as name:
        user = "nobody" if Path(name).stat().st_uid == 0 else None
        if user:
            shutil.chown(name, user)
        yield Path(name), user


def run_in(folder: Path, user: str | None, *command: object) -> None:
    subprocess.run([str(word) for word in command], user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)


@contextlib.contextmanager
def listening(folder: Path, user: str | None, command: list[str], executable: str | None = None) -> Iterator[None]:
    """A server that makes `socket` in the folder."""
    with subprocess.Popen(command, executable=executable, user=user, cwd=folder, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket(socket.AF_UNIX) as probe:
                    if probe.connect_ex(str(folder / "socket")) == 0:
                        break
                time.sleep(0.05)
            assert server.returncode is None, f"{command[0]} has not started"
            yield
        finally:
            server.kill()


@contextlib.contextmanager
def postgres(port: int | None = None, logs: bool = True) -> Iterator[Server]:
    """With a port it also listens on loopback."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    with own_folder() as (folder, user):
        run_in(folder, user, programs / "initdb", "--no-sync", "--auth=trust", "--username=postgres", "data")
        where = f"-h 127.0.0.1 -p {port}" if port else "-h ''"
        run_in(folder, user, programs / "pg_ctl", "start", "-D", "data", "-l", "log", "-o",
               f"{where} -k {folder} -c log_statement={'all' if logs else 'none'} -c fsync=off")
        try:
            yield Server(f"Host={folder};Port={port or 5432};Username=postgres;Database=postgres", folder)
        finally:
            run_in(folder, user, programs / "pg_ctl", "stop", "-D", "data", "-m", "immediate")


@contextlib.contextmanager
def mariadb(logs: bool = True) -> Iterator[Server]:
    with own_folder() as (folder, user):
        command = ["/usr/sbin/mariadbd", "--no-defaults", f"--datadir={folder}", f"--socket={folder}/socket",
                   "--skip-networking", "--skip-grant-tables", "--innodb=OFF", "--default-storage-engine=Aria",
                   f"--general-log={int(logs)}", f"--general-log-file={folder}/log"]
        with listening(folder, user, command):
            yield Server(f"Server={folder}/socket;Protocol=Unix;User=root", folder)


@contextlib.contextmanager
def redis() -> Iterator[Server]:
    """The tools' package has the server's program under another name, and starts no service."""
    with own_folder() as (folder, user):
        command = ["redis-server", "--port", "0", "--unixsocket", f"{folder}/socket", "--save", ""]
        with listening(folder, user, command, "redis-check-rdb"):
            yield Server(f"!{folder}/socket", folder)
