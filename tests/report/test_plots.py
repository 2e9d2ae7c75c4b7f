"""The plots: what they hold, how they are saved, and that their text can be read."""

import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.text import Text
from sklearn.metrics import confusion_matrix

import gemsdx
from gemsdx.report.plotting import background
from gemsdx.report.plotting.canvas import WIDTH
from gemsdx.report.plotting.labels import abbreviated
from gemsdx.report.plotting.plot import Plot
from support import cohort


def test_the_confusion_matrix_draws_the_outer_predictions_of_every_repeat():
    found = gemsdx.search(cohort(effect=0.8), gemsdx.Study(design={"outer": 3, "repeats": 3}))
    drawn = np.zeros((3, 3), int)
    for text in found.plots["confusion"].figure.axes[0].texts:
        if text.get_text().isdigit():
            drawn[tuple(map(int, text.get_position()[::-1]))] = text.get_text()
    assert (drawn == confusion_matrix(found.predictions.truth, found.predictions.prediction)).all()


def test_a_plot_saves_in_three_formats_with_the_users_changes(result, tmp_path):
    names = "confusion by_class roc calibration gene_count methods heat_map"
    assert list(result.plots) == names.split()
    plot = Plot(**result.plots["roc"].to_dict())
    plot.figure.axes[0].set_title("Discovery")
    assert plot.save(tmp_path / "roc.PDF").read_bytes().startswith(b"%PDF")
    assert plot.save(tmp_path / "roc.png").read_bytes().startswith(b"\x89PNG")
    texts = ElementTree.parse(plot.save(tmp_path / "roc.svg")).iterfind(".//{*}text")
    assert {"Discovery", "type1"} <= {text.text for text in texts}
    with pytest.raises(KeyError, match="Did you mean 'roc'"):
        result.plots["ROC"]
    for path in ("roc.jpg", "absent/roc.png"):
        with pytest.raises(gemsdx.GemsError, match=r"roc\.pdf|Cannot write"):
            plot.save(tmp_path / path)
    assert "<style" not in result._repr_html_()


def test_stored_data_give_the_same_picture_whatever_the_users_settings(result):
    drawn = {name: plot.svg for name, plot in result.plots.items()}
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"}):
        for name, plot in result.plots.items():
            stored = json.dumps(plot.to_dict(), allow_nan=False)
            assert Plot(**json.loads(stored)).svg == drawn[name]
        assert matplotlib.rcParams["font.size"] == 30


def test_another_process_draws_the_same_or_else_this_one_does(result, monkeypatch):
    expected = result.plots["roc"].svg, result.plots["roc"].png()
    monkeypatch.delitem(sys.modules, "matplotlib.figure")
    for python, drawn_here in ((sys.executable, False), ("/no/such/python", True)):
        monkeypatch.setattr(sys, "executable", python)
        plot = Plot(**result.plots["roc"].to_dict())
        with background.drawing({"roc": plot}, ["roc"]):
            assert (plot.svg, plot.png()) == expected
        assert ("figure" in vars(plot)) == drawn_here


def test_long_names_stay_inside_their_plots_and_apart():
    data = cohort(n=60, classes=3)
    names = np.array([f"Invasive breast carcinoma, {k} by histology and by assay" for k in "ABC"])
    genes = [f"ENSG00000{i:06}.12|a rather long description" for i in range(80)]
    found = gemsdx.search(
        gemsdx.Dataset(data.X, names[data.codes], genes=genes),
        gemsdx.Study(design={"outer": 3}, classifiers=["ridge", "svm-ovr"]),
    )
    for name, plot in found.plots.items():
        sizes = re.findall(r"font(?:-size)?: (?:\d+ )?([\d.]+)px", plot.svg)
        assert min(map(float, sizes)) >= 11
        box, texts = plot.figure.bbox, [t for a in plot.figure.axes for t in a.texts]
        assert box.width <= WIDTH or name == "heat_map"
        for text in (*texts, *filter(None, [plot.figure.axes[0].get_legend()])):
            assert all(box.padded(2).contains(*c) for c in text.get_window_extent().corners())
        if name in ("confusion", "by_class", "roc", "heat_map"):
            shown = {t.get_text() for t in plot.figure.findobj(Text)}
            assert all(any(f" {k} " in text for text in shown) for k in "ABC")


@settings(deadline=None, derandomize=True)
@given(st.lists(st.text("ab ", max_size=6), unique=True, max_size=6), st.integers(8, 30))
def test_abbreviated_names_stay_distinct(middles, length):
    short = abbreviated([f"{'x' * 25}{middle}{'y' * 25}" for middle in middles], length)
    assert len(set(short)) == len(middles)
    assert length < 16 or max(map(len, short), default=0) <= length


def test_a_patients_page_and_a_search_import_no_matplotlib():
    code = "import sys, gemsdx.report.page, gemsdx.result; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
