import io
import zipfile

import numpy as np
import pytest

from served import table_of

pytestmark = pytest.mark.usefixtures("built")


@pytest.fixture(scope="module")
def exported(server):
    return server.client.get("/api/models/tumour/1/export.zip").raise_for_status()


def imported(server, exported, name):
    return server.post("import", exported.content, "model.zip", name=name).raise_for_status().json()


def test_an_export_comes_back_as_the_same_model_with_no_report(server, exported, new):
    assert exported.headers["content-disposition"] == 'attachment; filename="tumour-v1.zip"'
    archive = zipfile.ZipFile(io.BytesIO(exported.content))
    assert not any(b"sample17" in archive.read(name) for name in archive.namelist())
    files = [("files", (name, archive.read(name))) for name in archive.namelist()]
    folder = server.post("uploads", files=files).json()["id"]
    from_folder = server.client.post("/api/import", data={"file": folder, "name": "copy"}).json()
    version = imported(server, exported, "copy")
    assert (version["version"], version["has_report"]) == (2, False)
    assert (
        version["checksum"] == from_folder["checksum"] == server.get("models/tumour/1")["checksum"]
    )
    report = server.client.get(f"/api/jobs/{version['run_id']}/report")
    assert (report.status_code, "imported" in report.json()["detail"]) == (404, True)
    both = server.post("head-to-head", table_of(new), models=["copy", "tumour/1"]).json()
    assert both["agreement"] == 1


@pytest.mark.parametrize("members", [None, 1, 101])
def test_what_is_no_export_is_refused_under_its_own_name(server, members):
    content = io.BytesIO(b"no zip")
    if members:
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            for number in range(members):
                archive.writestr(f"{number}.txt", "")
    answer = server.post("import", content.getvalue(), "my model.zip")
    assert answer.status_code == 400
    assert answer.json()["detail"].startswith("my model.zip ")


def test_promotion_shows_its_evidence_happens_once_and_may_need_force(server, exported, new):
    for _ in range(3):
        imported(server, exported, "guarded")
    alias = "/api/models/guarded/aliases/champion"
    server.client.put(alias, data={"version": 1, "replaces": 0}).raise_for_status()
    server.client.put(alias, data={"version": 2, "replaces": 1}).raise_for_status()
    wrong = new.replace(y=np.roll(new.classes, 1)[new.codes])
    server.post("predict", table_of(wrong), model="guarded/3", target="class").raise_for_status()

    shown = server.client.get(alias, params={"version": 3}).json()
    assert (shown["current"]["version"], shown["candidate"]["version"]) == (2, 3)
    refused = server.client.put(alias, data={"version": 3})
    assert (refused.status_code, refused.json()["field"]) == (409, "force")
    assert refused.json()["detail"] == shown["needs_force"]
    server.client.put(alias, data={"version": 3, "force": True}).raise_for_status()
    clicks = [server.client.post(f"{alias}/rollback", data={"replaces": 3}) for _ in range(2)]
    assert [click.status_code for click in clicks] == [200, 409]
    assert server.get("models/guarded")["version"] == 2
    assert server.client.delete("/api/models/guarded/2").status_code == 409
    assert server.client.delete("/api/models/guarded/3").json()["versions"] == ["guarded/3"]
    assert server.post("predict", table_of(new), model="guarded/3").status_code == 404


def test_the_formula_gives_the_models_probabilities(server, new):
    formula = server.get("models/tumour/1/formula")
    assert formula["transform"] == "none"
    rows = server.post("predict", table_of(new), model="tumour/1").json()
    classes = list(formula["intercept"])
    weights = [[formula["weights"][c].get(gene, 0) for gene in new.genes] for c in classes]
    odds = np.exp(new.X @ np.transpose(weights) + [formula["intercept"][c] for c in classes])
    found = [[row[f"p_{c}"] for c in classes] for row in rows]
    np.testing.assert_allclose(odds / odds.sum(axis=1, keepdims=True), found, rtol=1e-6)
    book = server.client.get("/api/models/tumour/1/formula?format=xlsx")
    assert zipfile.is_zipfile(io.BytesIO(book.content))


def test_a_version_is_adapted_to_another_lab(server, training, new):
    def elsewhere(data):
        return table_of(data.replace(X=data.X + np.resize([6, -6, 0], 30)), None)

    def called(model):
        rows = server.post("predict", elsewhere(new), model=model).json()
        return [
            row["prediction"] == y
            for row, y in zip(rows, new.y, strict=True)
            if row["status"] == "called"
        ]

    answer = server.post("adapt", elsewhere(training), model="tumour/1", name="abroad")
    assert answer.json()["model"] == {"name": "abroad", "version": 1}
    assert called("tumour/1") == []
    assert called("abroad").count(True) >= 4
