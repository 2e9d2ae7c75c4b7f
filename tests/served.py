"""A real `gems serve` on loopback, for the service's tests."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import httpx2
import psutil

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

    def __init__(self, home, *flags):
        self.home = home
        info = home / "site" / "sleeper-1.0.dist-info"
        info.mkdir(parents=True, exist_ok=True)
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: sleeper\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text("[gemsdx]\nsleeper = sleeper\n")
        (info.parent / "sleeper.py").write_text(PLUGIN)
        settings = {"GEMS_HOME": str(home), "GEMS_TOKEN": TOKEN, "PYTHONPATH": str(info.parent)}
        self.process = psutil.Popen(
            [Path(sys.executable).with_name("gems"), "serve", "--port", "0", *flags],
            env=os.environ | settings,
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
