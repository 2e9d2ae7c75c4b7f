"""`gems serve` beside `mlflow models serve`, and under load.

python benchmarks/serving.py [--quick] [--write] [throughput] [aliases] [latency]
"""

import itertools
import json
import os
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import httpx2
import numpy as np
import pandas as pd

import gemsdx
from common import QUICK, ROOT, publish, table, timed
from gemsdx.simulate import cohort, to_tsv
from gemsdx_registry import versions
from gemsdx_registry.tracking import workspace

sys.path.append(str(ROOT / "tests"))
from served import free_port, listening, until

SECONDS = 0.5 if QUICK else 2
GENES = [2_000] if QUICK else [2_000, 20_000]
BIN = Path(sys.executable).parent


@contextmanager
def server(command, **variables):
    """Run a server on loopback, and give its port."""
    port, path = free_port(), f"{BIN}{os.pathsep}{os.environ['PATH']}"
    address = ["--host", "127.0.0.1", "--port", port]
    with listening([BIN / command[0], *command[1:], *address], port, PATH=path, **variables):
        yield port


def send(connection, path, body):
    connection.request("POST", path, body.read(), {"Content-Type": body.headers["Content-Type"]})
    response = connection.getresponse()
    return response.status, response.read()


def load(port, path, body, clients, seconds):
    """Answers a second from clients that each send again at once, and the answers."""

    def client(_):
        with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            answers = [send(connection, path, body)]
            while time.perf_counter() < start + seconds:
                answers.append(send(connection, path, body))
        return answers

    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        answers = list(itertools.chain(*pool.map(client, range(clients))))
    return len(answers) / (time.perf_counter() - start), answers


def population(genes):
    """80 patients to train on, and 100 new ones."""
    return cohort(180, genes, 4, seed=1)


def bodies(model, genes, patients, kind="JSON"):
    """The same patients for us and for MLflow: each one's most compact JSON, or one CSV file."""
    new = population(genes).take(np.arange(80, 80 + patients))
    values, ids = new.X.round(4).tolist(), new.samples
    if kind == "JSON":
        ours = {"json": {"model": model, "genes": new.genes, "values": values, "samples": ids}}
        theirs = {"json": {"dataframe_split": {"columns": new.genes, "data": values, "index": ids}}}
    else:
        text = to_tsv(new.replace(y=None), 4).replace(b"\t", b",")
        ours = {"data": {"model": model}, "files": {"file": ("new.csv", text)}}
        theirs = {"content": text, "headers": {"Content-Type": "text/csv"}}
    return [httpx2.Request("POST", "http://127.0.0.1", **each) for each in (ours, theirs)]


def build(genes, seed=0):
    name = f"genes{genes}"
    version = gemsdx.run(
        population(genes).take(np.arange(80)), gemsdx.Study(seed=seed), name=name
    ).version
    versions.promote(f"{name}/{version}")
    return name


def throughput(port):
    rows = []
    for genes in GENES:
        name = build(genes)
        command = ["mlflow", "models", "serve", "-m", f"models:/{name}@champion"]
        command += ["--env-manager", "local"]
        with server(command, MLFLOW_TRACKING_URI=workspace.uri()) as peer:
            for kind, patients in itertools.product(("JSON", "CSV file"), (1, 100)):
                rates, first = [], []
                sent = bodies(f"{name}@champion", genes, patients, kind)
                for target in zip(
                    (port, peer), ("/api/predict", "/invocations"), sent, strict=True
                ):
                    load(*target, 1, SECONDS / 10)
                    rate, answers = load(*target, 2, SECONDS)
                    assert {status for status, _ in answers} == {200}, answers[0]
                    rates.append(rate)
                    first.append(json.loads(answers[0][1]))
                ours, theirs = pd.DataFrame(first[0]), pd.DataFrame(first[1]["predictions"])
                compared = ours.filter(regex="^(sample|prediction|status|p_)").columns
                pd.testing.assert_frame_equal(ours[compared], theirs[compared], rtol=1e-9)
                figures = [f"{rate:,.1f}" for rate in rates]
                rows.append([kind, f"{genes:,}", patients, *figures, f"{rates[0] / rates[1]:.1f}x"])
    header = ["Sent as", "Genes", "Patients", "`gems serve`", "`mlflow models serve`", "Ratio"]
    publish("serving", table(header, sorted(rows, key=lambda row: row[0] != "JSON")))


def aliases(port):
    name = build(2_000)
    build(2_000, seed=1)
    versions.promote(f"{name}/1")
    stop, moves = threading.Event(), []

    def move():
        for version in itertools.cycle((2, 1)):
            if stop.wait(0.1):
                return
            moves.append(versions.promote(f"{name}/{version}"))

    with ThreadPoolExecutor(1) as pool:
        moving = pool.submit(move)
        try:
            body = bodies(f"{name}@champion", 2_000, 1)[0]
            _, answers = load(port, "/api/predict", body, 32, 2 * SECONDS)
        finally:
            stop.set()
        moving.result()
    served = Counter(json.loads(body)[0]["version"] for status, body in answers if status == 200)
    row = [32, len(moves), f"{len(answers):,}", len(served), len(answers) - served.total()]
    header = ["Clients", "Moves of the alias", "Requests", "Versions that answered", "Errors"]
    publish("serving-aliases", table(header, [row]))


def latency(port):
    body = bodies(f"{build(2_000)}@champion", 2_000, 1)[0]

    def measure(label):
        with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            times = [timed(lambda: send(connection, "/api/predict", body))[0] for _ in range(1000)]
        return [label, *(f"{1000 * each:.1f} ms" for each in np.quantile(times, [0.5, 0.99]))]

    rows = [measure("Idle")]
    with httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=300) as client:
        study = gemsdx.Study.load("gems2005").replace(repeats=50).to_toml()
        files = {"file": ("cohort.tsv", to_tsv(population(2_000), 4))}
        job = client.post("/api/jobs", data={"study": study}, files=files).raise_for_status()
        address = f"/api/jobs/{job.json()['id']}"
        until(lambda: (client.get(address).json()["progress"] or {}).get("done"))
        rows.append(measure("During a search on every core"))
        assert client.post(f"{address}/cancel").json()["status"] == "cancelled"
    publish("serving-latency", table(["Server", "Median", "99th percentile"], rows))


if __name__ == "__main__":
    parts = [throughput, aliases, latency]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GEMS_HOME"] = scratch
        for variable in ("MLFLOW_TRACKING_URI", "GEMS_TOKEN"):
            os.environ.pop(variable, None)
        with server(["gems", "serve"]) as ours:
            for part in [each for each in parts if each.__name__ in sys.argv] or parts:
                part(ours)
