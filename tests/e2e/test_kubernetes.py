"""A real API server accepts the manifests."""
import json
import subprocess

import pytest
import yaml
from clickhouse import free_ports
from harness import BUILD, ROOT, output_of, started, wait_until

TOOLS = BUILD / "consumers/kubernetes/bin"
DAEMON_SET, SIDECAR = yaml.safe_load_all((ROOT / "packaging/kubernetes.yaml").read_text())

pytestmark = [pytest.mark.install, pytest.mark.needs(TOOLS / "kube-apiserver")]


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    output_of("openssl", "genrsa", "-out", folder / "key", 2048)
    (folder / "tokens").write_text("test,admin,1,system:masters\n")
    port, *others = free_ports(3)
    store, peer = (f"http://127.0.0.1:{each}" for each in others)

    def run(*arguments, manifest=None):
        return subprocess.run(
            [TOOLS / "kubectl", "--kubeconfig=/dev/null", f"--cache-dir={folder}", f"--server=https://127.0.0.1:{port}",
             f"--certificate-authority={folder}/apiserver.crt", "--token=test", *arguments],
            input=json.dumps(manifest), capture_output=True, text=True, timeout=60)

    quiet = {"stderr": subprocess.DEVNULL, "cwd": folder}
    with started(TOOLS / "etcd", f"--listen-client-urls={store}", f"--advertise-client-urls={store}",
                 f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}",
                 f"--initial-cluster=default={peer}", **quiet), \
            started(TOOLS / "kube-apiserver", f"--etcd-servers={store}", "--bind-address=127.0.0.1",
                    "--advertise-address=127.0.0.1", f"--secure-port={port}", "--endpoint-reconciler-type=none",
                    "--cert-dir=.", "--token-auth-file=tokens", "--service-account-issuer=test",
                    "--service-account-key-file=key", "--service-account-signing-key-file=key", **quiet):
        wait_until(lambda: run("get", "--raw", "/readyz").stdout == "ok", 120)
        for level in ("privileged", "restricted"):
            labels = {f"pod-security.kubernetes.io/{mode}": level for mode in ("enforce", "warn")}
            for kind, metadata in [("Namespace", {"name": level, "labels": labels}),
                                   ("ServiceAccount", {"name": "default", "namespace": level})]:
                done = run("create", "-f", "-", manifest={"apiVersion": "v1", "kind": kind, "metadata": metadata})
                assert done.returncode == 0, done.stderr
        yield lambda level, manifest: run("create", "--dry-run=server", "--validate=strict", "--warnings-as-errors",
                                          "--namespace", level, "-f", "-", manifest=manifest)


def test_the_sidecar_meets_the_restricted_standard(kubectl):
    done = kubectl("restricted", SIDECAR)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_daemon_set_needs_a_privileged_namespace(kubectl):
    done = kubectl("privileged", DAEMON_SET)
    assert (done.returncode, done.stderr) == (0, "")
    done = kubectl("restricted", DAEMON_SET)
    assert done.returncode == 1 and "hostPID" in done.stderr


def test_the_server_refuses_an_unknown_field(kubectl):
    done = kubectl("privileged", {**SIDECAR, "spec": {**SIDECAR["spec"], "sharePids": True}})
    assert done.returncode == 1 and "sharePids" in done.stderr
