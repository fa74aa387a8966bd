"""Labels, from real cgroups and from state files laid out as each container runtime has them."""

import json
import os
import shutil
import sys
from pathlib import Path

from harness.cgroups import TOP
from harness.namespace import Namespace
from harness.processes import run

DOCKER, CONTAINERD, CRIO, PODMAN, ROOTLESS, LOGGED, UNKNOWN = (digit * 64 for digit in "abcdef0")
PODS = [f"{digit * 8}-0000-4111-8222-333344445555" for digit in "123"]


def write_state(namespace: Namespace, home: str) -> None:
    def write(path: str, state: object) -> None:
        file = namespace.path(Path(path))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(state))

    for directory in ("/run", "/var/lib", "/var/log"):
        namespace.run("mount", "-t", "tmpfs", "none", directory)
    write(f"/var/lib/docker/containers/{DOCKER}/config.v2.json", {"ID": DOCKER, "Name": "/web"})
    cri = {"container-name": "app", "sandbox-name": "api-0", "sandbox-namespace": "shop"}
    write(
        f"/run/containerd/io.containerd.runtime.v2.task/k8s.io/{CONTAINERD}/config.json",
        {"ociVersion": "1.1", "annotations": {f"io.kubernetes.cri.{k}": v for k, v in cri.items()}},
    )
    kubelet = {"container.name": "proxy", "pod.name": "edge-1", "pod.namespace": "net"}
    write(
        f"/run/containers/storage/overlay-containers/{CRIO}/userdata/config.json",
        {"ociVersion": "1.1", "annotations": {f"io.kubernetes.{k}": v for k, v in kubelet.items()}},
    )
    podman = "containers/storage/overlay-containers/containers.json"
    write(f"/var/lib/{podman}", [{"id": PODMAN, "names": ["db"]}])
    write(f"{home}/.local/share/{podman}", [{"id": ROOTLESS, "names": ["toy"]}])
    os.chown(namespace.path(Path(f"{home}/.local/share/{podman}")), 64123, -1)
    write("/run/passwd", "")
    namespace.path(Path("/run/passwd")).write_text(f"someone:x:64123:64123::{home}:/bin/sh\n")
    namespace.run("mount", "--bind", "/run/passwd", "/etc/passwd")
    write(f"/var/log/containers/job-7_batch_task-{LOGGED}.log", "")


def labels_of(flamed: Path, profile: Path, comm: str, key: str) -> set[str]:
    table = run(flamed, "report", profile, "--comm", comm, "--group-by", key, "--json").stdout
    return {group["name"] for group in json.loads(table)["groups"]}


def test_units_containers_and_pods(flamed, cgroups, namespace, recorder, build, tmp_path):
    pod_slice = f"kubepods-pod{PODS[0].replace('-', '_')}.slice"
    cases = {
        "api.service/worker": {"unit": "api.service", "cgroup": f"/{TOP}/api.service/worker"},
        f"docker-{DOCKER}.scope": {"container": "web"},
        f"{pod_slice}/cri-containerd-{CONTAINERD}.scope": {
            "container": "app",
            "pod": "api-0",
            "namespace": "shop",
        },
        f"pod{PODS[1]}/crio-{CRIO}": {"container": "proxy", "pod": "edge-1", "namespace": "net"},
        f"libpod-{PODMAN}.scope/container": {"container": "db"},
        f"user.slice/user-64123.slice/libpod-{ROOTLESS}.scope": {"container": "toy"},
        f"pod{PODS[2]}/{LOGGED}": {"container": "task", "pod": "job-7", "namespace": "batch"},
        f"docker/{UNKNOWN}": {"container": UNKNOWN[:12]},
    }
    write_state(namespace, "/var/lib/someone")
    recording = recorder("--no-inline", "-o", "labelled.pb.gz")
    for number, path in enumerate(cases):
        (cgroups / path).mkdir(parents=True)
        program = shutil.copy(build("spin.c"), tmp_path / f"case{number}")
        namespace.run("sh", "-c", f"echo 0 >{cgroups / path}/cgroup.procs && exec {program} 0.03")
    (tmp_path / "job.py").write_text("sum(range(3_000_000))")
    (tmp_path / "snake").symlink_to(sys.executable)
    namespace.run("./snake", "-I", "job.py", "--password=secret")
    recording.stop()

    profile = tmp_path / "labelled.pb.gz"
    for number, labels in enumerate(cases.values()):
        for key, value in labels.items():
            assert labels_of(flamed, profile, f"case{number}", key) == {value}
    assert labels_of(flamed, profile, "snake", "script") - {"(none)"} == {"job.py"}
