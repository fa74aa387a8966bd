"""How `flamed push` reaches its server, keeps its secrets, and takes its settings."""

import base64
import re
import shutil
import ssl
from pathlib import Path

import pytest

from harness.made_history import row
from harness.paths import FLAMED, ROOT
from harness.processes import run
from harness.pushed import PATHS
from harness.receiver import NO_PROXY, Answer, Push, Receiver

SECRET = "s3cr3t-Zq9"

pytest_plugins = ["harness.push_fixtures"]


@pytest.fixture(autouse=True)
def history(made_history):
    made_history.add_minute(row("api;main", 3))
    return made_history


def written(path: Path, text: str, encoding: str = "utf-8") -> Path:
    path.write_bytes(text.encode(encoding))
    return path


def basic(pair: str) -> str:
    return "Basic " + base64.b64encode(pair.encode()).decode()


@pytest.mark.parametrize(
    ("flag", "text", "encoding", "header", "value"),
    [
        ("--token-file", SECRET, "utf-8", "Authorization", f"Bearer {SECRET}"),
        (
            "--token-file",
            f"Bearer {SECRET} \r\n\r\n",
            "utf-16",
            "Authorization",
            f"Bearer {SECRET}",
        ),
        *(
            ("--basic-auth-file", f"{pair}\r\n", "utf-8-sig", "Authorization", basic(pair))
            for pair in (f"7:{SECRET}", f"77:{SECRET}", f"zoë:a b:{SECRET}")
        ),
        ("--headers-file", f"# key\nA: b\n\nX-Key : {SECRET}\n", "utf-8", "X-Key", SECRET),
        ("--headers-file", f"X-Version: {SECRET[-1]}\nX-Key: {SECRET}\n", "utf-8", "X-Key", SECRET),
    ],
)
def test_a_secret_reaches_the_server_and_nothing_else(
    push, history, receiver, tmp_path, flag, text, encoding, header, value
):
    echo = f"{'x' * 270} you sent {value}".encode()
    receiver.script += [Answer(401, echo), Answer(503, echo), Answer(400, echo)]
    file = written(tmp_path / "secret", text, encoding)
    said = "".join(push.start("--once", flag, file, FLAMED_DEBUG=1).finish(1).stderr for _ in "123")
    assert [request.headers[header] for request in receiver.requests] == [value] * 3
    assert "you sent" in said
    state = b"".join(path.read_bytes() for path in history.directory.glob("push/*"))
    for secret in (SECRET[:6], value.split()[-1][:6]):
        assert secret not in said
        assert secret.encode() not in state


def test_a_corrected_token_is_used_without_a_restart(push, history, receiver, tmp_path):
    token = written(tmp_path / "token", "old")
    receiver.usual = 401
    with push.start("--token-file", token) as process:
        process.wait_for_output("answered 401")
        written(tmp_path / "next", "new").replace(token)
        receiver.usual = 200
        history.add_minute(row("api;later"))
        process.wait_for(
            lambda: receiver.requests[-1].headers["Authorization"] == "Bearer new", "it"
        )
        process.wait_for(lambda: receiver.counts == history.counts, "everything")


@pytest.mark.parametrize(
    ("flag", "text", "message"),
    [
        ("--token-file", " \n", "is empty"),
        ("--token-file", f"{SECRET}\nX-Other: header", "the token alone"),
        ("--token-file", f"{SECRET}\0", "not a text file"),
        ("--basic-auth-file", SECRET, "USER:PASSWORD"),
        ("--headers-file", f"\nA: b\n{SECRET}\n", "secret:3 is not of the form NAME: VALUE"),
    ],
)
def test_a_bad_secret_is_named_but_not_shown(push, receiver, tmp_path, flag, text, message):
    said = push.once(flag, written(tmp_path / "secret", text), status=1)
    assert message in said
    assert SECRET not in said
    assert not receiver.requests


def make_certificate(stem: Path) -> tuple[Path, Path]:
    certificate, key = stem.with_suffix(".pem"), stem.with_suffix(".key")
    kind = ["-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    name = ["-subj", f"/CN={stem.name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    run("openssl", "req", *kind, *name, "-out", certificate, "-keyout", key)
    return certificate, key


@pytest.mark.needs("openssl")
def test_tls_checks_the_server_and_shows_a_client_certificate(history, tmp_path):
    server, client = make_certificate(tmp_path / "server"), make_certificate(tmp_path / "client")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=client[0])
    context.load_cert_chain(*server)
    context.verify_mode = ssl.CERT_REQUIRED
    identity = ["--cert-file", client[0], "--key-file", client[1]]
    with Receiver(context).open() as receiver:
        push = Push("otlp", receiver.url, history.directory)
        misnamed = Push("otlp", receiver.url.replace("127.0.0.1", "localhost"), history.directory)
        assert "certificate" in push.once(*identity, status=1)
        assert "name" in misnamed.once("--ca-file", server[0], *identity, status=1)
        assert "cannot send to" in push.once("--ca-file", server[0], status=1)
        assert not receiver.requests
        push.once("--ca-file", server[0], *identity)
    assert receiver.counts == history.counts


def test_a_proxy_comes_from_a_flag_or_the_environment(history, receiver, tmp_path):
    with Receiver() as closed:
        push = Push("otlp", closed.url, history.directory)
        password = written(tmp_path / "proxy", f"me:{SECRET}%41\n")
        push.once("--proxy", receiver.url, "--proxy-auth-file", password)
        history.add_minute(row("api;later"))
        malformed = push.start("--once", http_proxy=f"http://me:{SECRET}@127.0.0.1:port").finish(1)
        assert SECRET not in malformed.stderr
        push.start("--once", http_proxy=receiver.url).finish()
    assert [request.path for request in receiver.requests] == [closed.url + PATHS["otlp"]] * 2
    assert receiver.requests[0].headers["Proxy-Authorization"] == basic(f"me:{SECRET}%41")


@pytest.mark.parametrize("path", ["/", "/team", f"/team{PATHS['otlp']}/"])
def test_a_url_may_have_a_prefix_or_the_whole_path(history, receiver, path):
    Push("otlp", receiver.url + path, history.directory).once()
    assert receiver.requests[0].path == ("/team" if "team" in path else "") + PATHS["otlp"]


def test_flags_win_over_the_configuration(history, receiver, tmp_path):
    text = f"[push]\r\nOTLP = {receiver.url}\r\nfrom = '{history.directory}'\r\nHost: filed\r\n"
    text += "label = region = eu  # where\r\nlabel = rack=1\r\nservice = shop:comm=api\r\n"
    config = written(tmp_path / "push.conf", text, "utf-16")
    flags = ["--once", "--host", "flagged", "--label", "rack=2"]
    run(FLAMED, "push", "-c", config, *flags, env=NO_PROXY)
    [profile] = receiver.accepted
    assert profile.labels == {
        "service.name": "shop",
        "host.name": "flagged",
        "region": "eu",
        "rack": "2",
    }
    assert re.search(r"sent_samples +3\n", run(FLAMED, "push", "-c", config, "--status").stdout)


def test_the_example_settings_are_valid_once_uncommented(tmp_path):
    text = re.sub(r"(?m)^#(?=\w)(?!otlp|basic)", "", (ROOT / "packaging/push.conf").read_text())
    config = written(tmp_path / "push.conf", text)
    said = run(FLAMED, "push", "-c", config, "--from", tmp_path, "--status", status=1).stderr
    assert "shows no push of" in said


@pytest.mark.root
def test_a_user_who_can_only_read_the_history_keeps_a_cursor_at_home(
    history, receiver, public_path, public_flamed
):
    shutil.copy(FLAMED.with_name("flamed-net"), public_path)
    run("chmod", "-R", "a+rX", history.directory)
    run("install", "-d", "-o", "65534", public_path / "home")
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", public_flamed]
    command = [*nobody, "push", "--otlp", receiver.url, "--from", history.directory, "--once"]
    for _ in range(2):
        run(*command, env=NO_PROXY | {"HOME": public_path / "home", "XDG_STATE_HOME": ""})
    assert receiver.counts == history.counts
    homeless = run(*command, env=NO_PROXY | {"HOME": "", "XDG_STATE_HOME": ""}, status=1)
    assert "--state-dir" in homeless.stderr
    barred = run(*command, "--state-dir", history.directory / "a/b", env=NO_PROXY, status=1)
    assert "a/b: Permission denied" in barred.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "no destination"),
        ("--otlp 127.0.0.1:1", "must start with http"),
        ("--otlp http://127.0.0.1:port", "malformed"),
        (f"--otlp http://me:{SECRET}@127.0.0.1:1", "--basic-auth-file"),
        (f"--otlp http://127.0.0.1:1/?key={SECRET}", "after ? or #"),
        (f"--otlp URL --proxy me:{SECRET}@127.0.0.1:1", "--proxy-auth-file"),
        ("--otlp URL --pyroscope URL", "exclude each other"),
        ("--otlp URL --token-file a --basic-auth-file b", "exclude each other"),
        ("--otlp URL --key-file a", "needs --cert-file"),
        ("--otlp URL --ca-file a", "https://"),
        ("--otlp URL --tenant a\r\nb", "printable"),
        ("--otlp URL --label region", "KEY=VALUE"),
        ("--otlp URL --label my-label=1", "no name for a label"),
        ("--otlp URL --label host_name=a", "flamed sets 'host_name' itself"),
        ("--otlp URL" + "".join(f" --label l{n}=1" for n in range(21)), "at most 20"),
        ("--otlp URL --service unit=a", "NAME:KEY=GLOB"),
        ("--otlp URL --service a:pid=1", "'pid' is not comm"),
        ("--otlp URL --budget 100", "between 4 KiB"),
        ("--otlp URL --json", "needs --status"),
    ],
    ids=lambda value: re.sub(r"\W+", " ", value)[:40],
)
def test_a_wrong_call_names_its_cause(receiver, tmp_path, words, message):
    arguments = [receiver.url if word == "URL" else word for word in words.split(" ") if word]
    said = run(FLAMED, "push", "-c", "/dev/null", "--from", tmp_path, *arguments, status=2).stderr
    assert message in said
    assert SECRET not in said
