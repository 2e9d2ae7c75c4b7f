"""The files for a paper."""

import re
import zipfile

import pandas as pd
import pytest

import gemsdx
from gemsdx.report import paper, paper_contents
from support import cohort

pytestmark = pytest.mark.filterwarnings("ignore:The default load_merged_cells")


def sheets(folder):
    return pd.read_excel(folder / paper.WORKBOOK, None, engine="calamine")


def test_the_workbook_has_the_results_figures_and_every_gene(result, tmp_path):
    paths = gemsdx.paper(result, tmp_path / "new" / "folder")
    folder, data = paths[0].parent, result.data
    figures = {f"{name}.{form}" for name in result.plots for form in ("pdf", "png")}
    assert {path.name for path in folder.iterdir()} == figures | {p.name for p in paths[:3]}
    book = sheets(folder)
    performance = book["Performance"].set_index("metric")
    for name, interval in result.assessment.intervals.items():
        assert performance.loc[name].tolist()[:3] == pytest.approx(interval)
    assert book["Samples"]["prediction"].tolist() == result.predictions["prediction"].tolist()
    genes = book["Genes"].set_index("gene").loc[data.genes]
    for name in data.classes:
        means = data.X[data.y == name].mean(axis=0)
        assert genes[f"mean in {name}"].tolist() == pytest.approx(means, abs=1e-4)
    assert genes.filter(like="in the top").sum().item() == pytest.approx(30)
    assert book["Panel"]["gene"].tolist() == result.panel.genes

    checklist = (folder / paper.CHECKLIST).read_text("utf-8")
    answers = dict(re.findall(r"^\| (\d+[a-g]?) \| .*? \| (.*) \|$", checklist, re.MULTILINE))
    assert (len(answers), len({item.rstrip("abcdefg") for item in answers})) == (52, 27)
    assert result.assessment.sentences[0] in answers["23a"]
    assert "10-fold" in answers["12a"]
    assert answers["17"] == "TO DO (author)"


def test_names_in_the_workbook_are_never_formulas(tmp_path):
    data, names = cohort(), ["=1+1", "{=SUM(A1)}", "http://example.org"]
    data = gemsdx.Dataset(data.X, [names[c] for c in data.codes], genes=names + data.genes[3:])
    contents = paper_contents(gemsdx.search(data, gemsdx.Study(task="build")))
    paper.write(contents | {"plots": {}}, tmp_path)
    assert set(names) <= set(sheets(tmp_path)["Genes"]["gene"])
    with zipfile.ZipFile(tmp_path / paper.WORKBOOK) as book:
        assert not re.search(rb"<f[ >]|<hyperlink", book.read("xl/worksheets/sheet1.xml"))


def test_an_authors_work_is_not_overwritten(result, tmp_path):
    contents = paper_contents(result) | {"plots": {}}
    (tmp_path / paper.CHECKLIST).write_text("half filled in")
    with pytest.raises(gemsdx.GemsError, match="already holds tripod"):
        paper.write(contents, tmp_path)
    with pytest.raises(gemsdx.GemsError, match="Cannot write"):
        paper.write(contents, tmp_path / paper.CHECKLIST)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["half filled in"]
