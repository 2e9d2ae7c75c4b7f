import csv
import gzip
import hashlib
import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from gemsdx_app.cli import invoke
from gemsdx_registry import versions
from gemsdx_registry.tracking import workspace
from served import table_of

pytestmark = pytest.mark.usefixtures("built", "same_workspace")


def matrix(new, model="tumour/1"):
    return {"model": model, "genes": new.genes, "values": new.X.tolist(), "samples": new.samples}


def predict(server, body):
    return server.client.post("/api/predict", json=body)


@pytest.mark.parametrize("flags", [{}, {"target": "class"}])
def test_the_rows_are_those_of_the_command_line(server, new, tmp_path, capsys, flags):
    (path := tmp_path / "new.tsv").write_bytes(table_of(new))
    words = [word for name, value in flags.items() for word in (f"--{name}", value)]
    assert invoke(["predict", "tumour/1", str(path), "--json", *words]) == 0
    rows = server.post("predict", table_of(new), model="tumour/1", **flags).json()
    assert rows == json.loads(capsys.readouterr().out)
    assert [row["prediction"] for row in rows] == new.y.tolist()
    assert {(row["model"], row["version"]) for row in rows} == {("tumour", 1)}


def test_every_way_of_sending_gives_the_same_rows(server, new):
    expected = predict(server, matrix(new)).json()
    frame = pd.DataFrame(new.X, pd.Index(new.samples, name="sample"), new.genes).iloc[:, ::-1]
    records = frame.reset_index().to_dict("records")
    assert predict(server, {"model": "tumour/1", "records": records}).json() == expected
    files = {
        "new.csv.gz": gzip.compress(frame.to_csv().encode()),
        "by gene.txt": frame.T.to_csv(sep="\t").encode(),
        "new.parquet": frame.to_parquet(),
    }
    for name, content in files.items():
        assert server.post("predict", content, name, model="tumour/1").json() == expected, name


def test_a_gene_map_is_uploaded_too_and_filled_genes_are_noted(server, new):
    probes = new.replace(genes=[f"{j}_at" for j in range(len(new.genes))])
    pairs = zip(["probe", *probes.genes], ["symbol", *new.genes[:-1]], strict=False)
    gene_map = [("gene_map", ("map.tsv", "\n".join(map("\t".join, pairs)).encode()))]
    response = server.post("predict", table_of(probes, None), files=gene_map, model="tumour/1")
    assert [(row["prediction"], row["filled"]) for row in response.json()] == [
        (y, 1) for y in new.y
    ]
    assert new.genes[-1] in json.loads(response.headers["X-Gems-Notes"])[-1]


def test_a_file_of_one_samples_counts_lends_it_its_name(server, new):
    counts = "".join(f"{g}\t{round(v)}\n" for g, v in zip(new.genes, new.X[0], strict=True))
    (row,) = server.post("predict", counts.encode(), "patient 7.counts", model="tumour/1").json()
    assert row["sample"] == "patient 7"


def test_downloads_keep_a_samples_name_as_text(server, new):
    table = table_of(new.replace(samples=["=1+1", "<script>", *new.samples[2:]]))
    text = server.post("predict", table, model="tumour/1", format="csv").text
    assert next(csv.DictReader(io.StringIO(text)))["sample"] == "'=1+1"
    pages = server.post("predict", table, model="tumour/1", format="html")
    assert "&lt;script&gt;" in pages.text
    assert pages.headers["content-security-policy"].startswith("sandbox")


@pytest.mark.parametrize(
    ("model", "content", "status"),
    [
        ("tumour/1", b"sample\tx\ty\tz\na\t1\t2\t3\nb\t1\t2\t3\n", 400),
        ("tumour/1", b"sample\tgene1\tgene2\na\t1\t2\nb\t1\t2\nc\t1\n", 400),
        ("tumour/1", b"", 400),
        ("tumor", b"", 404),
        ("tumour/99", b"", 404),
        ("tumour@nobody", b"", 404),
    ],
)
def test_bad_input_gets_the_command_lines_message(server, tmp_path, capsys, model, content, status):
    (path := tmp_path / "bad.tsv").write_bytes(content)
    assert invoke(["predict", model, str(path)]) == 2
    response = server.post("predict", content, "bad.tsv", model=model)
    assert response.status_code == status
    assert capsys.readouterr().err.endswith(f"Error: {response.json()['detail']}\n")


def test_bad_json_is_named(server, new):
    good = matrix(new)
    row = good["values"][0]
    for body, words in [
        ([], "Send {"),
        ({"model": "tumour"}, "Send {"),
        ({"genes": [], "values": []}, "Field 'model'"),
        (good | {"value": 1}, "unknown field 'value'. Send {"),
        (good | {"values": [], "samples": []}, "no samples"),
        (good | {"samples": ["one"]}, "1 sample ids for 6"),
        (good | {"values": [["high", *row[1:]]]}, "'high' for the gene gene1"),
        (good | {"values": [[[1], *row[1:]]] * 5 + [[[1, 2], *row[1:]]]}, "for the gene gene1"),
        (good | {"values": [[{}, *row[1:]]]}, "for the gene gene1"),
    ]:
        response = predict(server, body)
        assert response.status_code in (400, 422), body
        assert words in response.json()["detail"]
    headers = {"Content-Type": "application/json"}
    cut = server.client.post("/api/predict", content=b'{"model": ', headers=headers)
    assert "line 1 column 10" in cut.json()["detail"]
    half_a_letter = json.dumps(good | {"samples": ["\ud800", *"bcdef"]})
    assert server.client.post("/api/predict", content=half_a_letter).status_code == 400


def test_the_newest_version_and_an_absurd_limit(server):
    assert server.get("models/tumour/latest")["version"] >= 2
    assert server.client.get(f"/api/jobs?limit={10**20}").status_code == 422


def test_no_field_names_a_file_on_the_server(server, training, built, tmp_path):
    table = table_of(training)
    (path := tmp_path / "private.tsv").write_bytes(table)
    (study := tmp_path / "study.toml").write_text("seed = 1")
    for response in [
        server.client.post("/api/predict", data={"model": "tumour", "file": str(path)}),
        server.post("predict", table, model="tumour", labels=str(path)),
        server.post("inspect", table, gene_map=str(path)),
        server.post("jobs", table, gene_sets=str(path)),
        server.post("jobs", table, study=str(study)),
        server.post("study", study=str(study)),
    ]:
        assert response.status_code == 400
        assert "reads no path" in response.json()["detail"]
    folder = next(server.home.rglob("model.onnx")).parent
    for model in (str(folder), folder.as_uri(), f"runs:/{built[0]['id']}/model"):
        assert server.post("predict", table, model=model).status_code == 404
    held = server.post("uploads", table, f"../{tmp_path}/written.tsv").json()
    assert held["name"] == "written.tsv"
    assert not [*server.home.rglob("written.tsv"), *tmp_path.glob("written.tsv")]


def test_an_alias_moved_elsewhere_holds_for_the_very_next_request(server, new):
    for version in (1, 2, 1):
        workspace.client().set_registered_model_alias("tumour", "staging", str(version))
        assert predict(server, matrix(new, "tumour@staging")).json()[0]["version"] == version
    versions.remove_alias("tumour", "staging")
    assert predict(server, matrix(new, "tumour@staging")).status_code == 404


def test_32_clients_get_whole_answers_while_an_alias_moves(server, new):
    answers = [predict(server, matrix(new, f"tumour/{version}")).json() for version in (1, 2)]
    assert answers[0][0]["p_type0"] != answers[1][0]["p_type0"]
    versions.promote("tumour/1", "moving", force=True)
    sent = []
    with ThreadPoolExecutor(32) as pool:
        for move in range(6):
            sent += [pool.submit(predict, server, matrix(new, "tumour@moving")) for _ in range(48)]
            versions.promote(f"tumour/{2 - move % 2}", "moving", force=True)
            sent[-1].result()
    assert {answers.index(each.result().json()) for each in sent} == {0, 1}


def test_aliases_are_set_rolled_back_and_removed(server):
    alias = "/api/models/tumour/aliases/trial"
    for version in (1, 2):
        assert (
            "trial"
            in server.client.put(alias, data={"version": version, "force": True}).json()["aliases"]
        )
    assert server.client.post(f"{alias}/rollback").json()["version"] == 1
    listed = [m for m in server.get("models") if "trial" in m["aliases"]]
    assert [(m["name"], m["version"]) for m in listed] == [("tumour", 1)]
    assert server.get("models/tumour/1")["lineage"]["data"] == "cohort.tsv"
    assert "trial" not in server.client.delete(alias).json()["aliases"]
    assert server.client.put(alias, data={"version": 99}).status_code == 404
    lines = (server.home / "audit.jsonl").read_text().splitlines()[-4:]
    events = [(entry["event"], entry["version"]) for entry in map(json.loads, lines)]
    assert events == [("promote", 1), ("promote", 2), ("rollback", 1), ("remove-alias", 1)]


def test_the_audit_log_has_the_version_and_the_digest_and_no_values(server, new):
    server.post("predict", table_of(new), model="tumour/latest").raise_for_status()
    entry = json.loads((server.home / "audit.jsonl").read_text().splitlines()[-1])
    assert abs(pd.Timestamp(entry.pop("time")) - pd.Timestamp.now("UTC")).total_seconds() < 600
    assert entry == {
        "event": "predict",
        "model": "tumour",
        "version": 2,
        "model_sha256": versions.resolve("tumour/2").checksum,
        "requested": "tumour/latest",
        "input_sha256": hashlib.sha256(table_of(new)).hexdigest(),
        "samples": 6,
        "client": "127.0.0.1",
    }


def test_one_absurd_value_spoils_only_its_own_row(server, new):
    good, body = predict(server, matrix(new)).json(), matrix(new)
    body["values"][0][0] = 1e308
    first, *others = predict(server, body).json()
    assert (first["status"], others) == ("unfamiliar", good[1:])


def test_remedies_are_flags_or_for_a_browser_data(server, new):
    problem = server.post("inspect", table_of(new), exclude="nothing").json()
    assert "--exclude" in problem["detail"]
    assert problem["field"] == "exclude"
    assert {"kind": "setting", "name": "exclude", "value": None} in problem["parts"]

    strangers = new.replace(X=new.X * np.resize([3, 0.2], 30))
    sent = {"data": {"model": "tumour/1", "format": "full"}, "files": {"file": table_of(strangers)}}
    plain = server.client.post("/api/predict", **sent).json()
    rich = server.client.post("/api/predict", **sent, headers={"X-Gems-Remedies": "parts"}).json()
    assert plain["foreign"]
    assert "`gems adapt`" in plain["summary"][1] == rich["summary"][1]["text"]
    assert {"kind": "action", "name": "adapt", "value": None} in rich["summary"][1]["parts"]
    assert rich["summary"][0] == plain["summary"][0]


def test_a_validation_is_logged_and_counted_once_however_often_it_is_downloaded(server, new):
    def counted():
        return sum(week["samples"] for week in server.get("models/tumour/2/monitor")["weeks"])

    before, fields = counted(), {"model": "tumour/2", "target": "class"}
    found = server.post("predict", table_of(new), "Oslo.tsv", format="full", **fields).json()
    again = server.post("predict", table_of(new), "Oslo.tsv", format="xlsx", again=True, **fields)
    assert (
        again.headers["content-disposition"] == 'attachment; filename="tumour-v2-predictions.xlsx"'
    )
    assert counted() == before + 6
    assert 2 in [week["version"] for week in server.get("models/tumour/monitor")["weeks"]]
    (logged,) = server.get("models/tumour/2")["validations"]
    assert logged["run_id"] == found["validation"]["run_id"]
    place = f"validations/{logged['run_id']}"
    assert server.get(place)["metrics"] == found["validation"]["metrics"]
    assert "Oslo" in server.client.get(f"/api/{place}/report").text
    assert len(server.client.get(f"/api/{place}/predictions.csv").text.splitlines()) == 7
