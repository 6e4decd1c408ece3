"""Real ClickHouse servers on loopback, for the tests and the benchmarks.

As a program it starts one, prints its address, and ends it at Ctrl-C.
"""
import contextlib
import socket
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from pathlib import Path

PROGRAM = Path(__file__).resolve().parents[1] / "build/consumers/clickhouse/usr/sbin/clickhouse-server"
CLUSTER = "pair"
USERS = "".join(f"<{name}><password>{password}</password><networks><ip>127.0.0.1</ip></networks>"
                f"<profile>{profile}</profile><quota>default</quota></{name}>"
                for name, password, profile in [("default", "", "default"), ("writer", "secret", "default"),
                                                ("reader", "secret", "reading")])


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        ports = [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
    return ports


class Server:
    def __init__(self, folder: Path, ports: list[int], cluster: list[int]) -> None:
        self.folder = folder
        self.url = f"http://127.0.0.1:{ports[1]}"
        self.secure_url = f"https://127.0.0.1:{ports[2]}"
        self.certificate = folder / "certificate"
        self.process: subprocess.Popen[bytes] | None = None
        folder.mkdir()
        subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1", "-addext",
                        "subjectAltName=IP:127.0.0.1", "-keyout", "key", "-out", "certificate"], cwd=folder, check=True,
                       capture_output=True)
        shards = "".join(f"<shard><replica><host>127.0.0.1</host><port>{port}</port></replica></shard>"
                         for port in cluster)
        (folder / "config.xml").write_text(f"""<yandex>
            <logger><level>warning</level><log>{folder}/log</log></logger>
            <listen_host>127.0.0.1</listen_host><timezone>Asia/Kolkata</timezone>
            <tcp_port>{ports[0]}</tcp_port><http_port>{ports[1]}</http_port><https_port>{ports[2]}</https_port>
            <openSSL><server><certificateFile>{self.certificate}</certificateFile>
                <privateKeyFile>{folder}/key</privateKeyFile>
                <verificationMode>none</verificationMode></server></openSSL>
            <path>{folder}/data/</path><mark_cache_size>100000000</mark_cache_size>
            <remote_servers><{CLUSTER}>{shards}</{CLUSTER}></remote_servers>
            <users_config>config.xml</users_config><users>{USERS}</users><quotas><default/></quotas>
            <profiles><default/><reading><readonly>1</readonly></reading></profiles>
        </yandex>""")

    def query(self, sql: str) -> str:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(self.url, sql.encode(), timeout=1200) as response:
                return str(response.read().decode().strip())
        except urllib.error.HTTPError as error:
            raise RuntimeError(error.read().decode()) from None

    def start(self) -> None:
        self.process = subprocess.Popen([PROGRAM, "--config-file", self.folder / "config.xml"], cwd=self.folder,
                                        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while self.process.poll() is None:
            with contextlib.suppress(OSError):
                self.query("SELECT 1")
                return
            time.sleep(0.05)
        raise RuntimeError((self.folder / "log").read_text())

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()


@contextlib.contextmanager
def servers(count: int = 1) -> Iterator[list[Server]]:
    """They are the shards of one cluster."""
    ports = free_ports(3 * count)
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        made = [Server(Path(folder) / str(index), ports[3 * index:], ports[::3]) for index in range(count)]
        for server in made:
            stack.callback(server.kill)
            server.start()
        yield made


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt), servers() as (one,):
        print(one.url, flush=True)
        time.sleep(1e9)
