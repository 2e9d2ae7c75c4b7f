"""What can be learned of single training samples from a model's file, and from its sketch."""

import base64
import binascii
import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gemsdx
from gemsdx_registry.onnx.export import export
from gemsdx_registry.runtime import format1, recognition
from gemsdx_registry.runtime.graph import unpacked
from gemsdx_registry.runtime.parts import nodes_within
from gemsdx_registry.runtime.prediction import LoadedModel
from gemsdx_registry.runtime.validation import validate
from support import cohort

GENES = 701
OLD = Path(__file__).with_name("format1.onnx").read_bytes()


def arrays_in(value):
    """Every list of numbers in some JSON, and every text in it read as packed numbers."""
    if isinstance(value, dict):
        for each in value.values():
            yield from arrays_in(each)
    elif isinstance(value, list) and all(isinstance(each, int | float) for each in value):
        yield np.array(value, float)
    elif isinstance(value, list):
        yield from arrays_in(dict(enumerate(value)))
    elif isinstance(value, str) and len(value) > GENES:
        try:
            raw = base64.b64decode(value, validate=True)
        except binascii.Error:
            return
        assert len(raw) % GENES == 0, "something is packed that is not a value for each gene"
        yield np.frombuffer(raw, "<f2" if len(raw) // GENES % 4 else "<f4").astype(float)


def gene_vectors(content):
    """All that the file holds in gene space, from its constants and its metadata."""
    proto = onnx.load_from_string(content)
    nodes = [inner for node in proto.graph.node for inner in nodes_within(node)]
    tensors = [*proto.graph.initializer, *(a.t for n in nodes for a in n.attribute if a.t.dims)]
    arrays = [onnx.numpy_helper.to_array(tensor).astype(float) for tensor in tensors]
    arrays += arrays_in({each.key: json.loads(each.value) for each in proto.metadata_props})
    return np.vstack(
        [
            (np.moveaxis(a, a.shape.index(GENES), -1) if GENES in a.shape else a).reshape(-1, GENES)
            for a in arrays
            if a.size and a.size % GENES == 0
        ]
    )


def rebuilt_share(content, data):
    """For each sample, the most of its own departure from its class that the file can give.

    The attacker is told the best weights for each sample, and tries raw and standardized values.
    """
    vectors, spread = np.nan_to_num(gene_vectors(content)), data.X.std(axis=0)
    means = np.array([data.X[data.codes == c].mean(axis=0) for c in range(len(data.classes))])
    own = (data.X - means[data.codes]) / spread
    basis = np.vstack([vectors, vectors / spread, vectors * spread]).T
    fitted = basis @ np.linalg.lstsq(basis, own.T, rcond=1e-12)[0]
    return 1 - ((own - fitted.T) ** 2).sum(axis=1) / (own**2).sum(axis=1)


def test_no_training_sample_can_be_rebuilt_from_a_default_model():
    data = cohort(n=110, genes=GENES, samples=[f"patient-{i}" for i in range(110)])
    content = export(gemsdx.search(data, threads=1))
    assert not LoadedModel(content).holds_samples
    assert rebuilt_share(content, data).max() < 0.5
    assert len(gene_vectors(content)) < len(data.X) / 2
    assert b"patient-" not in content
    extremes = np.concatenate([data.X[0], data.X.min(axis=0), data.X.max(axis=0)])
    assert not any(value.tobytes() in content for value in extremes)


def test_a_model_from_which_they_can_be_rebuilt_says_so():
    data = cohort(n=30, genes=GENES)
    study = gemsdx.Study(task="build", normalizers="zscore", selectors="none", classifiers="knn")
    content = export(gemsdx.search(data, study, threads=1))
    assert rebuilt_share(content, data).min() > 0.99
    assert LoadedModel(content).holds_samples
    # The same is seen in a file of format 1, which does not say.
    proto = onnx.load_from_string(content)
    proto.metadata_props.add(key="classes", value=json.dumps(data.classes.tolist()))
    assert format1.holds_samples(proto.SerializeToString())


def test_a_file_of_format_1_loses_its_hashes_and_nothing_else(model):
    data = cohort(n=40, genes=10, classes=2, effect=3)
    old, bare = LoadedModel(OLD), LoadedModel(format1.stripped(OLD))
    assert old.overlap(data).found.all()
    assert b"hashes" not in bare.onnx
    assert bare.rows_of(data) == old.rows_of(data)
    assert not old.holds_samples
    assert not bare.holds_samples
    assert format1.stripped(model.onnx) == model.onnx


def test_a_validation_says_when_overlap_was_not_checked(model, split):
    for judged, checked in ((model, True), (LoadedModel(model.onnx), False)):
        found = validate(judged, split[1])
        assert found.overlap_checked == checked
        assert ("not checked" in " ".join(found.sentences)) != checked


def population(genes, seed, n=200):
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=(n, 3)) @ rng.normal(size=(3, genes)) / 2
    return gemsdx.Dataset(8 + shared + rng.normal(size=(n, genes))), rng


@given(genes=st.sampled_from([20, 60, 300, 2100]), seed=st.integers(0, 99))
def test_a_sketch_knows_training_samples_and_no_others(genes, seed):
    data, rng = population(genes, seed, n=60)
    sketch = recognition.sketch(data, np.arange(30), data.genes)
    noise = 0.3 if genes > 2000 else 0.001
    order, X = rng.permutation(genes), data.X + noise * rng.normal(size=data.X.shape)
    found, checked = recognition.recognise(sketch, [data.genes[j] for j in order], X[:, order])
    assert found.tolist() == [True] * 30 + [False] * 30
    assert checked.all()


def test_each_cohort_is_recognised_on_its_own_scale():
    data, _ = population(300, 0, n=80)
    X = np.vstack([data.X[:40], 2 ** data.X[40:]])
    data = data.replace(X=X, cohorts=["logs"] * 40 + ["linear"] * 40)
    sketch = recognition.sketch(data, np.arange(0, 80, 2), data.genes)
    assert recognition.recognise(sketch, data.genes, X).found.tolist() == [True, False] * 40


def test_a_small_panel_is_recognised_only_from_the_whole_table():
    data, _ = population(300, 0)
    sketch = recognition.sketch(data, np.arange(100), data.genes[:5])
    assert recognition.recognise(sketch, data.genes, data.X).found.sum() == 100
    assert not recognition.recognise(sketch, data.genes[:5], data.X[:, :5]).checked.any()
    assert recognition.sketch(data.take(genes=range(5)), np.arange(100), data.genes[:5]) is None


@pytest.mark.parametrize("genes", [15, 200, 2100])
def test_a_sketch_does_not_predict_a_samples_values(genes):
    """Even an attacker who has many patients' values, and makes their sketches, learns nothing."""
    data, _ = population(genes, 0, n=1500)
    (part,) = json.loads(recognition.sketch(data, np.arange(40), data.genes))["sketches"]
    centre, spread, widths = (unpacked(part[k], "<f4") for k in ("centre", "spread", "widths"))
    count = 8 * len(unpacked(part["bits"], "u1")) // len(widths)
    bits = recognition._bits(*recognition._mixed(data.X, centre, spread, count), widths.max()) - 0.5
    own = (data.X - centre)[:, :15]
    weights = np.linalg.solve(bits[100:].T @ bits[100:] + np.eye(count), bits[100:].T @ own[100:])
    guessed = bits[:100] @ weights
    assert abs(np.corrcoef(guessed.ravel(), own[:100].ravel())[0, 1]) < 0.2
