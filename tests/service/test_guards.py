"""No socket is opened here: a public server is only ever a configuration."""

import errno
import socket

import pytest
from fastapi.testclient import TestClient

from gemsdx_app.cli import invoke
from gemsdx_app.service.app import create_app
from gemsdx_app.service.settings import Settings
from served import TOKEN

PUBLIC = {"host": "0.0.0.0", "token": TOKEN, "names": ("gems.example",)}
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def client(**settings):
    return TestClient(create_app(Settings(**settings)), base_url="http://127.0.0.1:8000")


@pytest.mark.parametrize(
    "flags",
    [
        ["--host", "0.0.0.0"],
        ["--host", "::"],
        ["--host", ""],
        ["--host", "localhost.example"],
        ["--host", "0.0.0.0", "--token", "short"],
        ["--allow-host", "gems.example"],
    ],
)
def test_beyond_loopback_it_does_not_start_without_a_token(flags, capsys, monkeypatch):
    monkeypatch.delenv("GEMS_TOKEN", raising=False)
    monkeypatch.setattr(socket, "create_server", lambda *a, **k: pytest.fail("it listened"))
    assert invoke(["serve", *flags]) == 2
    assert "GEMS_TOKEN" in capsys.readouterr().err


def test_a_busy_port_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert invoke(["serve", "--port", port]) == 2
    assert f"port {port}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("host", "on_loopback", "in_public"),
    [
        ("localhost:8000", 200, 200),
        ("LOCALHOST", 200, 200),
        ("[::1]:8000", 200, 200),
        ("192.0.2.7:8000", 400, 200),
        ("Gems.Example", 400, 200),
        ("other.example", 400, 400),
        ("127.0.0.1.other.example", 400, 400),
        ("other.example@localhost", 400, 400),
        ("[", 400, 400),
        ("", 400, 400),
    ],
)
def test_the_host_header_must_name_this_server(host, on_loopback, in_public):
    headers = {"Host": host, **BEARER}
    assert client().get("/api/health", headers=headers).status_code == on_loopback
    assert client(**PUBLIC).get("/api/health", headers=headers).status_code == in_public


@pytest.mark.parametrize(
    ("origin", "status"),
    [
        ("http://127.0.0.1:8000", 200),
        ("https://gems.example", 200),
        ("http://127.0.0.1:9000", 403),
        ("https://gems.example.other.example", 403),
        ("null", 403),
    ],
)
def test_other_sites_pages_are_refused(origin, status):
    headers = {"Origin": origin, **BEARER}
    response = client(**PUBLIC).post("/api/study", data={"study": "default"}, headers=headers)
    assert response.status_code == status
    assert "access-control-allow-origin" not in response.headers


def test_the_token_guards_every_route_and_page():
    guarded = client(**PUBLIC)
    paths = guarded.get("/openapi.json", headers=BEARER).json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods]
    assert {("post", "/api/predict"), ("get", "/api/models"), ("get", "/api/health")} < set(routes)
    pages = ["/", "/wizard/main.js", "/wizard/index.html", "/openapi.json"]
    for method, path in routes + [("get", page) for page in pages]:
        for headers in ({}, {"Authorization": f"Bearer {TOKEN}x"}, {"Cookie": "gems_session="}):
            assert guarded.request(method, path, headers=headers).status_code == 401, path


def test_signing_in_gives_a_cookie_that_is_not_the_token():
    browser = client(**PUBLIC)
    assert "Access token" in browser.get("/", headers={"Accept": "text/html"}).text
    assert browser.post("/sign-in", data={"token": "wröng"}).status_code == 401
    assert not browser.cookies
    welcome = browser.post("/sign-in", data={"token": TOKEN}, follow_redirects=False)
    cookie = welcome.headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=strict" in cookie
    assert TOKEN not in cookie
    assert browser.get("/api/health").json()["status"] == "ok"


def test_an_upload_past_the_limit_is_refused_whether_or_not_it_declares_its_length():
    limited, headers = client(upload_mb=1), {"Content-Type": "application/json"}
    declared = limited.post("/api/predict", content=b" " * (2**20 + 1), headers=headers)
    assert declared.status_code == 413
    assert "1 MB" in declared.json()["detail"]
    chunked = limited.post("/api/predict", content=iter([b" " * 2**19] * 3), headers=headers)
    assert (chunked.status_code, chunked.text) == (413, declared.text)
    assert limited.post("/api/uploads", files={"file": b" " * 2**20}).text == declared.text


def test_pages_may_load_only_from_the_server():
    assert client().get("/").headers["content-security-policy"].startswith("default-src 'self';")
    assert client().get("/docs").status_code == 404


@pytest.mark.parametrize(
    ("names", "headers", "status"),
    [
        (["gems.example"], {"Origin": "https://gems.example:8443"}, 200),
        (["gems.example"], {"Origin": "http://gems.example:8443"}, 403),
        (["gems.example:8080"], {"Origin": "http://gems.example:8080"}, 200),
        (["gems.example:8443"], {"Origin": "https://gems.example:9443"}, 403),
        # A browser's own word is final.
        (
            ["gems.example"],
            {"Origin": "https://gems.example:1", "Sec-Fetch-Site": "same-site"},
            403,
        ),
    ],
)
def test_a_proxy_may_be_on_another_port(names, headers, status):
    behind = client(token=TOKEN, names=tuple(names))
    headers = headers | BEARER | {"Host": "gems.example"}
    assert (
        behind.post("/api/study", data={"study": "default"}, headers=headers).status_code == status
    )


def test_signing_out_ends_that_session_even_if_its_cookie_was_copied():
    first, second = client(**PUBLIC), client(**PUBLIC)
    for browser in (first, second):
        browser.post("/sign-in", data={"token": TOKEN})
    copied = {"Cookie": f"gems_session={first.cookies['gems_session']}"}
    assert client(**PUBLIC).get("/api/health", headers=copied).status_code == 200
    assert first.post("/sign-out").status_code == 204
    assert not first.cookies
    assert first.get("/api/health", headers=copied).status_code == 401
    assert second.get("/api/health").status_code == 200


def test_a_full_disk_is_named_and_nothing_is_left(monkeypatch, tmp_path):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setenv("GEMS_HOME", str(tmp_path))
    monkeypatch.setattr("shutil.copyfileobj", full)
    answers = [client().post("/api/uploads", files={"file": b"1"})]
    assert not any((tmp_path / "uploads").iterdir())
    monkeypatch.setattr("tempfile.SpooledTemporaryFile.write", full)
    answers.append(client().post("/api/inspect", files={"file": b"1"}))
    for answer in answers:
        assert answer.status_code == 507
        assert "space" in answer.json()["detail"]
