"""What `flamed serve` refuses, and where it listens."""

import base64
import http.client
import select
import socket
import ssl
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness.processes import run, wait_until
from harness.server import Server

TOKEN = "correct-horse-battery-staple"
GUARDED = ["/profile", "/debug/pprof/profile", "/metrics", "/page/origin", "/page/timeline"]


@pytest.fixture(scope="module")
def stacks(tmp_path_factory):
    path = tmp_path_factory.mktemp("serve") / "app.folded"
    path.write_text("app;main;secret_name 3\n")
    return path


@pytest.fixture(scope="module")
def server(stacks):
    with Server(stacks, "--allow-host", "*.example.test") as running:
        yield running


@pytest.fixture
def stalled(public_path):
    """A server whose daemon takes connections and never answers."""
    with socket.socket(socket.AF_UNIX) as daemon:
        daemon.bind(str(public_path / "socket"))
        with Server("--socket", public_path / "socket") as running:
            daemon.listen(64)
            yield running


def children(server):
    return Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_each_start_prints_a_new_token_in_the_fragment(server, stacks):
    with Server(stacks) as other:
        assert len(other.token) == 32
        assert other.token != server.token
        assert other.stdout == f"http://127.0.0.1:{other.port}/#token={other.token}\n"
        assert other.token not in other.stderr


@pytest.mark.parametrize("path", [*GUARDED, "/page/view"])
def test_data_needs_the_token(server, path):
    near_misses = ["", server.token[:-1], server.token + "0", "x" + server.token[1:]]
    for headers in [{}, {"Cookie": f"token={server.token}"}, *map(bearer, near_misses)]:
        reply = server.request(path, headers)
        assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, 'Bearer realm="flamed"')
    assert server.request(f"{path}?token=", {}).status == 401

    password = base64.b64encode(f"anyone:{server.token}".encode()).decode()
    assert server.request(path, bearer(server.token)).status == 200
    assert server.request(path, {"Authorization": f"Basic {password}"}).status == 200
    assert server.request(f"{path}?token={server.token}", {}).status == 200


def test_the_page_and_the_probe_need_none(server):
    assert server.request("/healthz", {}).text == "ok\n"
    assert server.request("/healthz", {}, "HEAD").status == 200
    assert "secret_name" not in server.request("/", {}).text
    assert server.request("/assets/net/serve.c", {}).status == 404


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost", 200),
        ("LOCALHOST.:8080", 200),
        ("192.0.2.7:7460", 200),
        ("[::1]:7460", 200),
        ("web-1.Example.test", 200),
        ("example.test", 403),
        ("localhost.other.test", 403),
        ("127.0.0.1.other.test:7460", 403),
        ("localhost:80@other.test", 403),
        ("[::1", 403),
        ("", 403),
    ],
)
def test_the_host_header(server, host, status):
    for path in "/", "/healthz", "/profile":
        reply = server.request(path, {"Host": host, **bearer(server.token)})
        assert reply.status == status
        assert status == 200 or "--allow-host" in reply.text


def test_no_reply_can_run_as_a_page_but_the_page(server):
    policy = server.get("/").headers["Content-Security-Policy"]
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(
        policy.split("; ")
    )
    assert "unsafe" not in policy
    svg = server.get("/profile", format="svg")
    assert svg.headers["Content-Disposition"] == 'attachment; filename="flamed.svg"'
    for reply in svg, server.get("/page/view"), server.get("/<script>", 404):
        assert "sandbox" in reply.headers["Content-Security-Policy"]
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        assert "html" not in reply.headers["Content-Type"]
        assert "Access-Control-Allow-Origin" not in reply.headers


def test_requests_are_small_and_only_read(server):
    assert server.request("/profile", bearer(server.token), "POST").status == 405
    assert server.request("/healthz", {"Content-Length": "1000000000"}).status == 413
    assert server.request("/healthz", {"Transfer-Encoding": "chunked"}).status == 413
    assert server.request("/healthz", {"X": "x" * 33_000}).status == 431
    assert server.request("/healthz?" + "x" * 33_000, {}).status == 414
    assert "NUL" in server.get("/profile", 400, comm="app\0x").text
    assert "at most 600" in server.get("/debug/pprof/profile", 400, seconds=601).text


def test_a_connection_carries_many_requests_and_none_lends_its_token(server):
    connection = http.client.HTTPConnection(server.host, server.port)
    statuses, ports = [], set()
    for path in f"/metrics?token={server.token}", "/metrics", "/healthz":
        connection.request("GET", path)
        ports.add(connection.sock.getsockname())
        with connection.getresponse() as response:
            response.read()
            statuses.append(response.status)
    connection.close()
    assert (statuses, len(ports)) == ([200, 401, 200], 1)


def test_a_request_that_trickles_in_is_cut_off(server):
    with server.send_only("GET / HTTP/1.1\r\nHost: localhost\r\nX: ") as client:
        client.settimeout(0.5)

        def is_closed():
            try:
                client.send(b"x")
                return client.recv(1) == b""
            except TimeoutError:
                return False
            except ConnectionError:
                return True

        wait_until(is_closed, "the server to hang up")


def crowd_out(server, stack, source="127.0.0.1"):
    """Opens 300 connections that never finish a request. Returns once the server has taken all."""
    crowd = [stack.enter_context(server.send_only("GET / HT", source)) for _ in range(300)]
    server.get("/")
    assert "all 128 connections are in use" in server.stderr
    return crowd


def is_open(client):
    watch = select.poll()
    watch.register(client, select.POLLRDHUP)
    return not watch.poll(0)


def read_reply(client):
    with http.client.HTTPResponse(client) as response:
        response.begin()
        return response.read()


@pytest.fixture
def large(tmp_path):
    """A server whose profile is more than the kernel will buffer, and that profile."""
    room = int(Path("/proc/sys/net/ipv4/tcp_wmem").read_text().split()[-1]) + 2**21
    lines = (f"app;f{n:06};{'x' * 500};{'y' * 500} 1\n" for n in range(room // 1000))
    (tmp_path / "large.folded").write_text("".join(lines))
    with Server(tmp_path / "large.folded") as running:
        yield running, (tmp_path / "large.folded").read_bytes()


def test_a_crowd_on_one_address_keeps_out_no_request_and_ends_no_download(large):
    server, profile = large
    with ExitStack() as stack:
        download = stack.enter_context(server.begin("/profile?format=folded"))
        download.recv(1, socket.MSG_PEEK)
        crowd = crowd_out(server, stack)
        assert not any(map(is_open, crowd[: 300 - 127]))
        browser = [stack.enter_context(server.begin("/page/origin")) for _ in range(6)]
        assert all(b"formats" in read_reply(client) for client in browser)
        assert read_reply(download) == profile


def test_a_crowd_displaces_no_other_address(stacks):
    with Server(stacks) as server, ExitStack() as stack:
        patient = stack.enter_context(server.send_only("GET /healthz HTTP/1.1\r\n"))
        crowd_out(server, stack, "127.0.0.2")
        patient.sendall(b"Host: localhost\r\n\r\n")
        assert read_reply(patient) == b"ok\n"


def test_a_crowd_ends_no_wait_for_an_answer(stalled):
    with stalled.begin("/debug/pprof/profile") as scrape, ExitStack() as stack:
        wait_until(lambda: children(stalled), "the work to start")
        crowd_out(stalled, stack)
        assert is_open(scrape)


@pytest.mark.parametrize(
    ("path", "running", "admitted"), [("/debug/pprof/profile", 8, 8), ("/profile", 2, 18)]
)
def test_work_is_bounded_and_ends_with_its_client(stalled, path, running, admitted):
    clients = [stalled.begin(path)]
    wait_until(lambda: children(stalled), "the first to be at work")
    clients += [stalled.begin(path) for _ in range(admitted - 1)]
    stalled.get("/")  # by now the server has read them all
    assert stalled.get(path, 429).headers["Retry-After"] == "5"
    wait_until(lambda: len(children(stalled)) == running, "the work to start")

    first = set(children(stalled))
    clients.pop(0).close()
    clients.append(stalled.begin(path) if admitted > running else clients[0])
    wait_until(lambda: len(first & set(children(stalled))) == running - 1, "one child to end")
    for client in clients:
        client.close()
    wait_until(lambda: not children(stalled), "all children to end")


def test_it_stops_cleanly_while_answering(stalled):
    with stalled.begin("/debug/pprof/profile") as client:
        wait_until(lambda: children(stalled), "the work to start")
        assert stalled.stop() == 0
        assert client.recv(1) == b""


@pytest.mark.parametrize(
    "saved",
    [
        TOKEN.encode(),
        f"  {TOKEN}\t\n\n".encode(),
        f"{TOKEN}\r\n".encode("utf-8-sig"),
        f"{TOKEN}\r\n".encode("utf-16"),
    ],
)
def test_a_token_file_is_never_printed(stacks, tmp_path, saved):
    (tmp_path / "token").write_bytes(saved)
    with Server(stacks, "--token-file", tmp_path / "token") as server:
        assert server.request("/profile", bearer(TOKEN)).status == 200
        assert TOKEN not in server.stdout + server.stderr


@pytest.mark.parametrize("saved", ["", "\n", "hunter2", f"hunter2 {TOKEN}", "hunter2" * 200])
def test_a_poor_token_is_refused(flamed, stacks, tmp_path, saved):
    (tmp_path / "token").write_text(saved)
    options = ["--listen", "0", "--token-file", tmp_path / "token"]
    message = run(flamed, "serve", stacks, *options, status=1).stderr
    assert "one word of 16 to 1024" in message
    assert "hunter2" not in message


@pytest.mark.parametrize("address", ["0", ":0", "127.0.0.1:0"])
def test_a_port_alone_is_on_loopback(stacks, address):
    with Server(stacks, "--listen", address) as server:
        listening = Path(f"/proc/{server.pid}/net/tcp").read_text()
        assert f" 0100007F:{server.port:04X} 00000000:0000 0A " in listening
        assert "warning" not in server.stderr


@pytest.mark.root
def test_the_default_address_and_the_warning_for_others(flamed, stacks, start):
    """In a network namespace that nothing can reach."""
    usual = start("unshare", "--net", flamed, "serve", stacks)
    usual.wait_for_output(r"^http://127\.0\.0\.1:7460/")
    assert " 0100007F:1D24 " in Path(f"/proc/{usual.pid}/net/tcp").read_text()
    asked = start("unshare", "--net", flamed, "serve", stacks, "--listen", "0.0.0.0")
    asked.wait_for_output(r"other hosts can reach 0\.0\.0\.0.* in the clear")


def test_wrong_calls(flamed, server, stacks, tmp_path):
    def refusal(status, *options):
        return run(flamed, "serve", "--listen", "0", *options, status=status).stderr

    assert "already in use" in refusal(1, stacks, "--listen", server.port)
    assert "No such file" in refusal(1, tmp_path / "missing.pb.gz")
    assert "No such file" in refusal(1, stacks, "--token-file", tmp_path / "missing")
    assert "holds no daemon's history" in refusal(1, tmp_path)
    assert "in PEM" in refusal(1, stacks, "--tls-cert", stacks, "--tls-key", stacks)
    assert "go together" in refusal(2, stacks, "--tls-cert", stacks)
    assert "one INPUT" in refusal(2, stacks, "--socket", "x")
    assert "without a scheme or a port" in refusal(2, "--allow-host", "web-1:7460")
    for address in "", "70000", "localhost:http", "http://localhost:7460", "[::1:7460":
        assert "is not an address" in refusal(2, "--listen", address), address


def test_flags_override_the_settings_file(flamed, stacks, tmp_path):
    (tmp_path / "token").write_text(TOKEN)
    settings = tmp_path / "serve.conf"
    settings.write_text(f"listen = 127.0.0.2:0\ntoken-file = {tmp_path}/token\nallow_host = a.test")
    with Server(stacks, "-c", settings) as server:
        assert server.host == "127.0.0.1"
        assert server.request("/profile", {"Host": "a.test", **bearer(TOKEN)}).status == 200
    settings.write_text("\nport = 80\n")
    assert "serve.conf:2: port: no such" in run(flamed, "serve", "-c", settings, status=1).stderr


@pytest.mark.needs("openssl")
def test_https(stacks, tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    kind = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    run("openssl", "req", "-x509", *kind, *names, "-out", certificate, "-keyout", key)
    with Server(stacks, "--tls-cert", certificate, "--tls-key", key) as server:
        assert server.url.startswith("https://")
        context = ssl.create_default_context(cafile=certificate)
        connection = http.client.HTTPSConnection(server.host, server.port, context=context)
        connection.request("GET", "/profile?format=folded", headers=bearer(server.token))
        assert connection.getresponse().read() == stacks.read_bytes()
        connection.close()
