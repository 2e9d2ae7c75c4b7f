"""A real `gems serve` on loopback, and what may stand around it."""

import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil

from support import ROOT, unavailable

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
TOKEN = "a-token-for-the-tests"

# A stranger's plugin, which keeps a job running for as long as a test needs.
PLUGIN = """
import time
from sklearn.dummy import DummyClassifier
import gemsdx

class Sleeper(DummyClassifier):
    def __init__(self, seconds=0, *, strategy="prior"):
        super().__init__(strategy=strategy)
        self.seconds = seconds

    def fit(self, X, y):
        time.sleep(self.seconds)
        return super().fit(X, y)

@gemsdx.hookimpl
def register_classifiers():
    return [gemsdx.Plugin("sleeper", Sleeper(), {"seconds": [0]}, "Takes its <b>time</b>")]
"""
SLOW = 'task = "estimate"\nclassifiers = [{name = "sleeper", seconds = 2}]\ndesign.repeats = 20'


def until(condition, seconds=180, pause=0.25):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return value


def table_of(data, labels="class"):
    """A Dataset as the bytes of a tab-separated file."""
    lines = [["sample", *[labels] * bool(labels), *data.genes]]
    for sample, label, values in zip(data.samples, data.y, data.X.tolist(), strict=True):
        lines.append([sample, *[label] * bool(labels), *map(repr, values)])
    return "".join("\t".join(line) + "\n" for line in lines).encode()


class Server:
    """It has the `sleeper` plugin installed, and `client` sends its token."""

    def __init__(self, home, *flags, **environment):
        self.home = home
        info = home / "site" / "sleeper-1.0.dist-info"
        info.mkdir(parents=True, exist_ok=True)
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: sleeper\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text("[gemsdx]\nsleeper = sleeper\n")
        (info.parent / "sleeper.py").write_text(PLUGIN)
        settings = {"GEMS_HOME": str(home), "GEMS_TOKEN": TOKEN, "PYTHONPATH": str(info.parent)}
        self.process = psutil.Popen(
            [Path(sys.executable).with_name("gems"), "serve", "--port", "0", *flags],
            env=os.environ | settings | environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.address = re.search(r"http://[\d.:]+", self.process.stdout.readline())[0]
        self.client = httpx2.Client(
            base_url=self.address, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=180
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        if self.process.poll() is None:
            self.process.terminate()
        self.process.communicate()

    def get(self, path):
        return self.client.get(f"/api/{path}").raise_for_status().json()

    def post(self, path, file=None, filename="cohort.tsv", files=(), **fields):
        files = [*files, *[("file", (filename, file))] * (file is not None)]
        return self.client.post(f"/api/{path}", data=fields, files=files or None)

    def submit(self, file, **fields):
        response = self.post("jobs", file, **fields)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def ended(self, job):
        """The job, once it is neither queued nor running."""
        until(lambda: self.get(f"jobs/{job}")["status"] not in ("queued", "running"))
        return self.get(f"jobs/{job}")

    def searching(self, job):
        """The job's progress, once it has made some."""
        until(lambda: (self.get(f"jobs/{job}")["progress"] or {}).get("done"))
        return self.get(f"jobs/{job}")["progress"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def listening(command, port, **environment):
    """Another program, from when it listens on a port of loopback."""
    process = psutil.Popen(
        list(map(str, command)), env=os.environ | environment, stdout=subprocess.DEVNULL
    )

    def listens():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        until(listens, pause=0.05)
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for each in [process, *process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        process.wait()


NGINX = """
daemon off; master_process off; pid {folder}/pid; error_log {folder}/errors; events {{}}
http {{
  access_log off;
  client_body_temp_path {folder}/body; proxy_temp_path {folder}/proxy;
  fastcgi_temp_path {folder}/f; uwsgi_temp_path {folder}/u; scgi_temp_path {folder}/s;
  server {{ {server} }}
}}
"""


def nginx(folder, port, server):
    """A real reverse proxy, with these directives for its one server."""
    program = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if program is None:
        unavailable("needs nginx")
    (settings := folder / "nginx.conf").write_text(NGINX.format(folder=folder, server=server))
    return listening([program, "-c", settings, "-e", folder / "errors"], port)


@contextmanager
def proxy(server, folder):
    """The manual's proxy, with TLS, under /gems/ on another port. Gives a client with no token."""
    if shutil.which("openssl") is None:
        unavailable("needs openssl")
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    make += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(make.split(), cwd=folder, check=True, capture_output=True)
    manual = re.search("```nginx(.*?)```", (ROOT / "docs/service.md").read_text(), re.DOTALL)[1]
    port = free_port()
    directives = (
        f"listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;"
    )
    directives += manual.replace("http://127.0.0.1:8000", server.address)
    trusted = ssl.create_default_context(cafile=folder / "cert.pem")
    address = f"https://127.0.0.1:{port}/gems/"
    with (
        nginx(folder, port, directives),
        httpx2.Client(base_url=address, verify=trusted, trust_env=False, timeout=180) as client,
    ):
        yield client
