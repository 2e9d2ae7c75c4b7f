import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata
from sklearn.decomposition import PCA

import gemsdx
from gemsdx_plugins.normalizers.derived import Pathways, PrincipalComponents
from gemsdx_registry.onnx.tracing import checked_graph
from support import cohort

GENES = [f"G{j}" for j in range(80)]
SETS = {
    "G0": ["g0", "g1", "g2", "g2", "absent"],
    "small": ["g3", "absent", "gone"],
    **{f"set {j}": GENES[4 * j : 4 * j + 5] for j in range(1, 19)},
}


@pytest.mark.parametrize("genes", [20, 80])
def test_principal_components_are_scikit_learns(genes):
    X = cohort(45, genes).X
    ours = PrincipalComponents(6).fit(X[:40])
    np.testing.assert_allclose(ours.transform(X), PCA(6).fit(X[:40]).transform(X), atol=1e-8)
    assert ours.get_feature_names_out().tolist() == [f"PC{j}" for j in range(1, 7)]


def test_components_are_no_more_than_the_samples_give_and_many_give_them_away():
    X = cohort(12).X
    every = PrincipalComponents(50).fit(X)
    assert every.transform(X).shape == (12, 11)
    assert every.holds_samples_
    assert not PrincipalComponents(2).fit(X).holds_samples_
    assert not PrincipalComponents().fit_transform(np.ones((5, 9))).any()


@pytest.mark.parametrize("score", ["rank", "mean"])
def test_a_pathway_is_the_mean_of_its_genes(score):
    table = pd.DataFrame(cohort().X.round(), columns=GENES)
    fitted = Pathways(SETS, score).fit(table)
    values = (rankdata(table, axis=1) - 0.5) / 80 - 0.5 if score == "rank" else table.to_numpy()
    scores, names = fitted.transform(table), fitted.get_feature_names_out().tolist()
    assert names == ["G0 score", *list(SETS)[2:]]
    np.testing.assert_allclose(scores[:, 0], values[:, :3].mean(axis=1), atol=1e-12)
    np.testing.assert_allclose(scores[:, -1], values[:, 72:77].mean(axis=1), atol=1e-12)
    checked_graph(lambda X: {"scores": fitted.apply(X)}, table.to_numpy())


def test_a_model_of_pathways_names_the_sets_that_mark_the_classes():
    study = gemsdx.Study(normalizers={"name": "zscore+pathways", "sets": SETS}, design={"outer": 3})
    result = gemsdx.search(cohort(effect=2.5).replace(genes=GENES), study)
    assert result.model.selected[0] in ("G0 score", "set 1", "set 2")
    assert result.metrics["accuracy"] > 0.85


@pytest.mark.parametrize(("sets", "remedy"), [(None, "gene_sets"), ({"a": ["TP53"]}, "gene_map")])
def test_pathways_with_nothing_to_score_names_the_remedy(sets, remedy):
    study = gemsdx.Study(normalizers={"name": "pathways", "sets": sets}, design={"outer": 3})
    with pytest.raises(gemsdx.GemsError, match=remedy):
        gemsdx.search(cohort(), study)
