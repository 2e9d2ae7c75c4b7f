"""Jobs beyond one table of diagnoses."""

import io
import zipfile

import pytest

from gemsdx import simulate
from served import table_of


def test_a_plan_tells_the_real_folds_and_of_another_question_under_one_name(
    server, built, training
):
    few = training.take([*(training.y != "type2").nonzero()[0]])
    plan = server.post("plan", table_of(few), name="tumour", outer=100).json()
    assert plan["design"]["outer"] == len(few.samples)
    assert plan["validation"].startswith(f"{plan['design']['outer']}-fold")
    assert "type0, type1, type2" in plan["other_classes"]
    assert server.post("plan", table_of(training), name="tumour").json()["other_classes"] is None


def test_several_tables_are_cohorts_unless_they_are_pooled(server):
    labs = simulate.labs(simulate.cohort(60, 40, 2, effect=3), ["log", "log"])
    files = [
        ("file", (f"{name}.tsv", simulate.to_tsv(lab)))
        for name, lab in zip("AB", labs, strict=True)
    ]
    assert server.post("plan", files=files, pool=True).json()["design"]["outer"] == 10
    assert server.post("plan", files=[files[0]] * 2).json()["field"] == "file"
    queued = server.post("jobs", files=files, task="estimate", note="Two labs").json()
    assert (queued["data"], queued["samples"], queued["note"]) == ("A.tsv, B.tsv", 60, "Two labs")
    assert server.ended(queued["id"])["data"] == queued["data"]
    result = server.get(f"jobs/{queued['id']}/result")
    assert [(each["name"], each["samples"]) for each in result["cohorts"]] == [("A", 30), ("B", 30)]
    assert result["command"].startswith("gems run A.tsv B.tsv ")
    assert str(server.home) not in str(result)


def test_a_folder_of_samples_trains_and_is_erased_with_every_copy(server):
    data = simulate.cohort(24, 30, 2, effect=3, counts=True)
    data = data.replace(samples=[f"Secret{i}" for i in range(24)])
    header = "Name\tLength\tEffectiveLength\tTPM\tNumReads\n"
    files = [
        (
            "files",
            (
                f"salmon/{sample}/quant.sf",
                header
                + "".join(
                    f"{g}\t900\t700\t1.5\t{v}\n" for g, v in zip(data.genes, row, strict=True)
                ),
            ),
        )
        for sample, row in zip(data.samples, data.X, strict=True)
    ]
    sheet = "sample,class\n" + "".join(
        f"{s},{y}\n" for s, y in zip(data.samples, data.y, strict=True)
    )
    folder = server.post("uploads", files=files).json()
    assert (folder["name"], folder["files"]) == ("salmon", 24)
    sent = {"data": {"file": folder["id"], "outer": 3}, "files": {"labels": ("sheet.csv", sheet)}}
    job = server.ended(server.client.post("/api/jobs", **sent).json()["id"])
    assert job["model"] == {"name": "salmon", "version": 1}, job
    rows = server.client.post("/api/predict", data={"model": "salmon", "file": folder["id"]}).json()
    assert sorted(row["sample"] for row in rows) == sorted(data.samples)

    def traces():
        paths = list(server.home.rglob("*"))
        return [
            p for p in paths if "Secret" in p.name or (p.is_file() and b"Secret" in p.read_bytes())
        ]

    assert server.get(f"jobs/{job['id']}/erasure")["versions"] == ["salmon/1"]
    assert traces()
    server.client.delete(f"/api/jobs/{job['id']}").raise_for_status()
    assert not traces()
    assert server.client.get(f"/api/jobs/{job['id']}").status_code == 404


@pytest.mark.parametrize(
    ("names", "status"),
    [
        (["run/../../../a.txt", "/b.txt"], 201),
        (["run/a.txt", "run/a.txt"], 400),
        (["run/a", "run/a/b.txt"], 400),
        (["a/" * 10 + "b.txt"], 400),
    ],
)
def test_a_folders_files_stay_within_it(server, names, status):
    answer = server.post("uploads", files=[("files", (name, b"1")) for name in names])
    assert answer.status_code == status
    if status == 201:
        own = server.home / "uploads" / answer.json()["id"]
        assert sorted(path.name for path in own.rglob("*.txt")) == ["a.txt", "b.txt"]
        server.client.delete(f"/api/uploads/{own.name}").raise_for_status()
        assert not own.exists()


def test_a_survival_panel_takes_clinical_columns_in_json(server):
    data = simulate.cohort(60, 30, outcome="survival", clinical=True)
    candidates = [("genes", ("genes.txt", "\n".join(data.genes[:12])))]
    fields = {
        "time": "time",
        "event": "event",
        "clinical": "age,stage",
        "outer": 3,
        "name": "prognosis",
    }
    job = server.submit(simulate.to_tsv(data), files=candidates, panel=4, include="G03", **fields)
    assert server.ended(job)["estimate"]["metric"] == "c-index"
    weights = server.get("models/prognosis/1/formula")["weights"]
    genes = set(str(weights).split("'")) & set(data.genes)
    assert {"G03"} <= genes <= set(data.genes[:12])
    assert len(genes) <= 4

    record = dict(zip(data.genes, data.X[0].tolist(), strict=True))
    clinical = {name: values[0].item() for name, values in data.columns.items()}
    body = {"model": "prognosis", "records": [record | clinical]}
    (row,) = server.client.post("/api/predict", json=body).json()
    from_file = server.post("predict", simulate.to_tsv(data), model="prognosis").json()[0]
    assert (row["risk"], row["risk_group"]) == (
        pytest.approx(from_file["risk"]),
        from_file["risk_group"],
    )
    assert (
        "age"
        in server.client.post("/api/predict", json=body | {"records": [record]}).json()["detail"]
    )


def test_runs_are_compared_and_give_the_papers_files(server, built, training):
    same = server.post("compare", runs=[built[1]["id"], "tumour/1"], permutations=200).json()
    assert len(same["methods"]) == 2
    paper = server.client.get(f"/api/jobs/{built[0]['id']}/paper.zip")
    assert paper.headers["content-disposition"] == 'attachment; filename="tumour-v1-paper.zip"'
    kinds = {
        name.rpartition(".")[2] for name in zipfile.ZipFile(io.BytesIO(paper.content)).namelist()
    }
    assert {"pdf", "png", "xlsx"} <= kinds


def test_the_sensitivity_suite_is_a_job(server, training):
    fields = {"only": "permutation", "permutations": 19, "outer": 3}
    assert (
        server.post("sensitivity", table_of(training), **fields | {"only": "x"}).status_code == 400
    )
    job = server.ended(server.post("sensitivity", table_of(training), **fields).json()["id"])
    assert (job["kind"], job["status"]) == ("sensitivity", "finished"), job
    assert list(server.get(f"jobs/{job['id']}/result")["analyses"]) == ["permutation"]
    assert server.client.get(f"/api/jobs/{job['id']}/report").text.startswith("<!")
