"""The server behind a real reverse proxy, and on a tracking server that goes down."""

import re
import sys
from contextlib import ExitStack
from urllib.parse import urljoin

import httpx2

from served import SLOW, TOKEN, Server, free_port, listening, nginx, proxy, table_of, until


def test_behind_nginx_with_tls_another_port_and_a_sub_path(server, built, new, tmp_path):
    with proxy(server, tmp_path) as browser:
        site = str(browser.base_url)
        browser.headers.update(
            {"Origin": site.removesuffix("/gems/"), "Sec-Fetch-Site": "same-origin"}
        )
        asked, page = f"{site}api/jobs/{built[0]['id']}/report", {"Accept": "text/html"}
        sign_in = browser.get(asked, headers=page)
        assert sign_in.status_code == 401
        for link in re.findall(r'(?:href|src)="([^"#]+)"', sign_in.text):
            assert browser.get(urljoin(asked, link)).status_code == 200, link

        report = browser.post(asked, data={"token": TOKEN}, headers=page, follow_redirects=True)
        assert (str(report.url), report.status_code) == (asked, 200)
        assert "Secure" in report.history[0].headers["set-cookie"]
        for link in re.findall(r'(?:href|src)="([^"#]+)"', browser.get("").text):
            assert browser.get(urljoin(site, link)).status_code == 200, link
        sent = {"data": {"model": "tumour/1"}, "files": {"file": table_of(new)}}
        assert len(browser.post("api/predict", **sent).json()) == 6
        assert browser.post("sign-out").status_code == 204
        assert browser.post("api/predict", **sent).status_code == 401


def test_jobs_on_a_tracking_server_link_into_it_and_end_in_an_outage(training, new, tmp_path):
    inner, port = free_port(), free_port()
    command = [sys.executable, "-m", "mlflow", "server", "--port", inner, "--workers", 1]
    command += ["--backend-store-uri", f"sqlite:///{tmp_path}/store.db"]
    command += ["--artifacts-destination", tmp_path / "files"]
    # Stopping a proxy in front of it is an outage that ends sooner than a restart.
    relay = f"listen 127.0.0.1:{port}; location / {{ proxy_pass http://127.0.0.1:{inner}; }}"
    settings = {
        "MLFLOW_TRACKING_URI": f"http://127.0.0.1:{port}",
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    }
    with ExitStack() as running, ExitStack() as link:
        running.enter_context(listening(command, inner, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"))
        link.enter_context(nginx(tmp_path, port, relay))
        server = running.enter_context(Server(tmp_path / "home", **settings))
        job = server.ended(server.submit(table_of(training), name="shared", outer=3))
        assert len(server.post("predict", table_of(new), model="shared").json()) == 6
        assert "Expect" in server.client.get(f"/api/jobs/{job['id']}/report").text

        address = server.get("health")["mlflow_ui"]
        experiment, run = re.match(r"/#/experiments/(\d+)/runs/(\w+)", job["mlflow_path"]).groups()
        with httpx2.Client(base_url=address, trust_env=False, timeout=60) as mlflow:
            assert "MLflow" in mlflow.get(job["mlflow_path"]).text
            info = mlflow.get(f"/ajax-api/2.0/mlflow/runs/get?run_id={run}").json()["run"]["info"]
        assert (info["experiment_id"], info["run_name"]) == (experiment, "shared/1")

        jobs = [server.submit(table_of(training), study=SLOW) for _ in range(2)]
        server.searching(jobs[0])
        link.close()
        assert server.client.get(f"/api/jobs/{jobs[0]}").status_code == 503
        max(server.process.children(), key=lambda child: child.nice()).kill()
        until(lambda: len(list(server.home.rglob("*.end"))) == 2)
        link.enter_context(nginx(tmp_path, port, relay))
        assert [server.get(f"jobs/{each}")["status"] for each in jobs] == ["failed"] * 2
