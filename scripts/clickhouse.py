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
ZOOKEEPER = Path("/usr/share/java/zookeeper.jar")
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
    def __init__(self, folder: Path, ports: list[int], cluster: list[int], keeper: int | None) -> None:
        self.folder = folder
        self.url = f"http://127.0.0.1:{ports[1]}"
        self.secure_url = f"https://127.0.0.1:{ports[2]}"
        self.certificate = folder / "certificate"
        self.process: subprocess.Popen[bytes] | None = None
        folder.mkdir()
        subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1", "-addext",
                        "subjectAltName=IP:127.0.0.1", "-keyout", "key", "-out", "certificate"], cwd=folder, check=True,
                       capture_output=True)
        members = [f"<replica><host>127.0.0.1</host><port>{port}</port></replica>" for port in cluster]
        shards = "".join(f"<shard>{each}</shard>" for each in members)
        replication = ""
        if keeper:
            shards = f"<shard><internal_replication>true</internal_replication>{''.join(members)}</shard>"
            replication = f"""<zookeeper><node><host>127.0.0.1</host><port>{keeper}</port></node></zookeeper>
                <macros><shard>1</shard><replica>{folder.name}</replica></macros>
                <interserver_http_host>127.0.0.1</interserver_http_host>
                <interserver_http_port>{ports[3]}</interserver_http_port>"""
        (folder / "config.xml").write_text(f"""<yandex>
            <logger><level>warning</level><log>{folder}/log</log></logger>
            <listen_host>127.0.0.1</listen_host><timezone>Asia/Kolkata</timezone>
            <tcp_port>{ports[0]}</tcp_port><http_port>{ports[1]}</http_port><https_port>{ports[2]}</https_port>
            <openSSL><server><certificateFile>{self.certificate}</certificateFile>
                <privateKeyFile>{folder}/key</privateKeyFile>
                <verificationMode>none</verificationMode></server></openSSL>
            <path>{folder}/data/</path><mark_cache_size>100000000</mark_cache_size>
            <remote_servers><{CLUSTER}>{shards}</{CLUSTER}></remote_servers>{replication}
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
def zookeeper(folder: Path, port: int) -> Iterator[None]:
    (folder / "zoo.cfg").write_text(f"dataDir={folder}/zoo\nclientPort={port}\nclientPortAddress=127.0.0.1\n"
                                    "admin.enableServer=false\nforceSync=no\n")
    with subprocess.Popen(["java", "-cp", ZOOKEEPER, "org.apache.zookeeper.server.ZooKeeperServerMain",
                           folder / "zoo.cfg"]) as process:
        try:
            while process.poll() is None:
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as connection:
                    connection.sendall(b"srvr")
                    if b"standalone" in connection.makefile("rb").read():
                        break
                time.sleep(0.1)
            yield
        finally:
            process.kill()


@contextlib.contextmanager
def servers(count: int = 1, are_replicas: bool = False) -> Iterator[list[Server]]:
    """They are the shards of one cluster, or else the replicas of its one shard."""
    keeper, *ports = free_ports(4 * count + 1)
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        if are_replicas:
            stack.enter_context(zookeeper(Path(folder), keeper))
        made = [Server(Path(folder) / str(index), ports[4 * index:], ports[::4], keeper if are_replicas else None)
                for index in range(count)]
        for server in made:
            stack.callback(server.kill)
            server.start()
        yield made


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt), servers() as (one,):
        print(one.url, flush=True)
        time.sleep(1e9)
