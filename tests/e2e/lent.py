"""Runs tests/programs/Lending, and sends it requests."""
import contextlib

from harness import dotnet, finish, started
from lending import LENDING, ask_for
from service import Service


@contextlib.contextmanager
def lending(runtime, servers, folder, *arguments, prefix=(), program=LENDING, **launch):
    with started(*prefix, dotnet(runtime), program, *servers.arguments(folder), *arguments, **launch) as process:
        yield Service(process, folder / "out.clrscope")
        assert finish(process)[0] == 0


def load(service, paths, clients=3):
    assert ask_for(service.url, paths, clients) == [200] * len(paths)
