"""The DaemonSet: against Kubernetes' schema, and its containers' commands run as their users."""

import re
import shutil
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from harness.daemon import stored
from harness.paths import FLAMED, ROOT
from harness.processes import wait_until
from harness.receiver import NO_PROXY, Receiver

DOCUMENTS = {
    document["kind"]: document
    for document in yaml.safe_load_all((ROOT / "packaging/kubernetes/flamed.yaml").read_text())
}
POD = DOCUMENTS["DaemonSet"]["spec"]["template"]["spec"]
NEWEST = kubernetes_validate.latest_version()


@pytest.mark.parametrize("kind", ["Namespace", "ConfigMap", "DaemonSet"])
def test_the_schema_accepts_it(kind):
    kubernetes_validate.validate(DOCUMENTS[kind], NEWEST, strict=True)


def test_the_schema_would_catch_a_misspelt_field():
    misspelt = yaml.safe_load(yaml.dump(DOCUMENTS["DaemonSet"]).replace("hostPID", "hostPid"))
    with pytest.raises(kubernetes_validate.ValidationError, match="hostPid"):
        kubernetes_validate.validate(misspelt, NEWEST, strict=True)


def test_it_sees_the_host_and_keeps_its_state_there():
    assert POD["hostPID"]
    assert {one["name"] for one in POD["volumes"] if "hostPath" in one} == {"history", "cursor"}


def command_of(container: dict, home: Path) -> list[str]:
    """With each mounted volume as a folder in `home`."""
    mounts = {one["mountPath"]: home / one["name"] for one in container["volumeMounts"]}
    places = re.compile("|".join(sorted(mounts, key=len, reverse=True)))
    words = container.get("command") or [str(home / "flamed"), *container["args"]]
    words = [places.sub(lambda found: str(mounts[found[0]]), word) for word in words]
    context = container["securityContext"]
    user = [f"--reuid={context['runAsUser']}", f"--regid={context.get('runAsGroup', 0)}"]
    words = [word.replace("$(NODE_NAME)", "node-1") for word in words]
    return ["setpriv", *user, "--clear-groups", *words]


@pytest.mark.root
def test_its_containers_deliver_the_history(namespace, public_path, build):
    for program in (FLAMED, FLAMED.with_name("flamed-net")):
        shutil.copy(program, public_path)
    for volume in POD["volumes"]:
        (public_path / volume["name"]).mkdir(mode=0o755)
    with Receiver().open() as receiver:
        for name, text in DOCUMENTS["ConfigMap"]["data"].items():
            (public_path / "config" / name).write_text(re.sub(r"http://\S+", receiver.url, text))
        for container in POD["initContainers"]:
            namespace.run(*command_of(container, public_path))
        daemon_command, push_command = (command_of(one, public_path) for one in POD["containers"])
        daemon = namespace.start(*daemon_command, "--interval=1s")
        daemon.wait_for_output("listening on")
        push = namespace.start(*push_command, env=NO_PROXY)
        namespace.start(build("spin.c"), 1000)
        push.wait_for(lambda: receiver.accepted, "a profile")
        assert daemon.stop() == 0, daemon
        total = stored(public_path / "history").total
        wait_until(lambda: receiver.counts.total() >= total, "the last interval")
        assert push.stop() == 0, push
    assert receiver.counts.total() == total
    assert {profile.host for profile in receiver.accepted} == {"node-1"}
