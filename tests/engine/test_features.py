"""A column is what its step says that it is, whatever the width."""

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import SVC

import gemsdx
from support import cohort, offered

SMALL = gemsdx.Study(design={"outer": 3}, normalizers="zscore", selectors="none")
BEST = SMALL.replace(normalizers="it", selectors={"name": "bw", "genes": 3})


class Reversed(gemsdx.Normalizer):
    per_sample = True

    def apply(self, X):
        xp = X.__array_namespace__()
        return xp.take(X, xp.asarray(np.arange(X.shape[1])[::-1].copy()), axis=1)


class HonestlyReversed(Reversed):
    def get_feature_names_out(self, input_features=None):
        return input_features[::-1]


class Sums(gemsdx.Normalizer):
    def apply(self, X):
        xp = X.__array_namespace__()
        return xp.stack([xp.sum(X[:, :5], axis=1), xp.sum(X[:, 5:10], axis=1)], axis=1)

    def get_feature_names_out(self, input_features=None):
        return ["first", "second"]

    def feature_sources(self):
        return [range(5), range(5, 10)]


class SumsOfOthers(Sums):
    def feature_sources(self):
        return [range(5, 10), range(5)]


def searched(normalizer, genes=10):
    with offered("normalizers", normalizer):
        return gemsdx.search(cohort(genes=genes, classes=2), BEST)


@pytest.mark.parametrize("components", [10, 4])
def test_components_are_not_genes(components):
    result = searched(PCA(components))
    assert len(result.genes) == 3
    assert all(name.startswith("pca") for name in result.genes)
    assert len(result.model.genes) == 10


@pytest.mark.parametrize("normalizer", [HonestlyReversed(), StandardScaler()])
def test_a_gene_keeps_its_name_through_a_step_that_passes_it_on(normalizer):
    plain = gemsdx.search(cohort(genes=30, classes=2), BEST.replace(normalizers="none"))
    assert searched(normalizer, 30).genes == plain.genes


def test_a_stock_step_that_names_nothing_passes_for_no_gene():
    genes = searched(FunctionTransformer(np.fliplr)).genes
    assert all(name.startswith("functiontransformer") for name in genes)


def test_a_derived_feature_knows_its_genes():
    used = searched(Sums(), 20).model.used
    assert {each.name: (each.role, each.sources.tolist()) for each in used} == {
        "first": ("derived", [0, 1, 2, 3, 4]),
        "second": ("derived", [5, 6, 7, 8, 9]),
    }


@pytest.mark.parametrize(("liar", "honest"), [(Reversed, HonestlyReversed), (SumsOfOthers, Sums)])
def test_the_check_catches_a_step_that_lies(liar, honest):
    with offered("normalizers", liar()), pytest.raises(AssertionError, match="'it', features"):
        gemsdx.check_plugin("it")
    with offered("normalizers", honest()):
        gemsdx.check_plugin("it")


def test_a_strangers_sparse_model_needs_only_its_weighted_genes():
    data, lasso = cohort(classes=2), LogisticRegression(l1_ratio=1, solver="liblinear", C=0.3)
    with offered("classifiers", lasso.set_params(random_state=0)):
        model = gemsdx.search(data, SMALL.replace(classifiers="it")).model
    scaled = StandardScaler().fit_transform(data.X)
    weighted = np.flatnonzero(lasso.fit(scaled, data.y).coef_)
    assert 0 < len(weighted) < 20
    assert model.genes == [data.genes[j] for j in weighted]
    scores = model.scores(data.X[:, model.inputs])
    np.testing.assert_allclose(scores[:, 1], lasso.decision_function(scaled), atol=1e-6)


@pytest.mark.parametrize(
    ("estimator", "holds"),
    [
        (KNeighborsClassifier(), True),
        (SVC(), True),
        (make_pipeline(MinMaxScaler(), PCA(3), KNeighborsClassifier()), True),
        (CalibratedClassifierCV(make_pipeline(MinMaxScaler(), SVC()), cv=2), True),
        (make_pipeline(MinMaxScaler(), LogisticRegression()), False),
        (LogisticRegression(), False),
    ],
)
def test_training_samples_are_found_in_a_strangers_model(estimator, holds):
    with offered("classifiers", estimator):
        assert gemsdx.search(cohort(), SMALL.replace(classifiers="it")).model.holds_samples is holds


def test_gene_sets_are_read_from_a_path_and_asked_for_before_the_search(tmp_path):
    (path := tmp_path / "sets.gmt").write_text("MARKERS\t-\tgene1\tgene2\tgene3\tgene4\tgene5\n")
    study = SMALL.replace(normalizers={"name": "pathways", "sets": str(path)})
    assert gemsdx.search(cohort(), study).genes == ["MARKERS"]
    with pytest.raises(gemsdx.GemsError, match="'pathways' needs gene sets"):
        gemsdx.search(cohort(), SMALL.replace(normalizers="pathways"))
