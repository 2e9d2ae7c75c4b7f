"""The order of a search's genes, and their stability."""

import numpy as np
import pytest
from scipy import stats
from sklearn.feature_selection import f_classif

import gemsdx
from gemsdx import simulate
from gemsdx.analyses.genes import gene_table, group_means, measured_ranking, selected_table
from support import cohort


def searched(data, **study):
    return gemsdx.search(data, gemsdx.Study(design={"outer": 4}, **study))


@pytest.mark.parametrize("normalizers", ["zscore", "rank"])
def test_without_a_selector_the_rank_is_not_the_files_order(normalizers):
    data = cohort(effect=3).take(genes=np.arange(80)[::-1])
    table = selected_table(searched(data, normalizers=normalizers, selectors="none", task="build"))
    assert table["rank"].tolist() == list(range(1, 81))
    assert len(set(table["gene"][:15]) & {f"gene{i + 1}" for i in range(15)}) >= 12
    if normalizers == "zscore":
        by_f = np.argsort(-f_classif(data.X, data.y)[0])
        assert table["gene"].tolist() == [data.genes[j] for j in by_f]


def test_stability_is_the_share_of_folds_that_kept_a_gene():
    found = searched(cohort(effect=0.8), selectors={"name": "bw", "genes": 10})
    table = gene_table(found).table
    kept = [{found.data.genes[j] for j in own.columns} for own in found.assessment.fold_genes]
    assert table["gene"][:10].tolist() == found.genes
    assert sorted(table["gene"]) == sorted(found.data.genes)
    assert table["kept"].tolist() == [np.mean([g in k for k in kept]) for g in table["gene"]]
    assert table["kept"][:10].min() < 1


def test_the_top_genes_cover_every_class_though_one_stands_far_apart():
    data = cohort(n=80, genes=120, classes=4)
    data.X[data.y == "type0", 60:] += 20
    ranking, table, _ = gene_table(searched(data, normalizers="zscore", task="build"))
    assert set(table["marks"][:30]) == {"type0"}
    assert sorted(table["marks"][ranking.top].value_counts()) == [7, 7, 8, 8]


def test_a_gene_that_is_low_in_one_class_marks_that_class():
    data = cohort(n=80, classes=4)
    data.X[data.y == "type2", 70] -= 20
    best = gene_table(searched(data, normalizers="zscore", task="build")).table.iloc[0]
    assert best[["gene", "marks", "level"]].tolist() == ["gene71", "type2", "low"]


def test_cohorts_on_other_scales_are_not_averaged_together():
    data = cohort(n=60, effect=3, cohorts=np.array(["a", "b"] * 30))
    data.X[1::2] *= 1000
    ranking = measured_ranking(searched(data, task="build"))
    assert set(ranking.genes[:15]) == set(range(15))
    own = data.X[(data.y == "type1") & (data.cohorts == "b")].mean(axis=0)
    assert group_means(data, np.arange(60))["type1, b"].tolist() == pytest.approx(own)


def test_a_number_ranks_genes_by_their_correlation():
    data = simulate.cohort(40, 30, outcome="continuous")
    r = stats.pearsonr(data.X, data.y[:, None]).statistic
    ranking = measured_ranking(searched(data, task="build"))
    assert ranking.genes.tolist() == np.argsort(-np.abs(r)).tolist()
    assert (ranking.marks == (r[ranking.genes] < 0)).all()


def test_survival_ranks_genes_by_their_cox_score():
    data = simulate.cohort(60, 30, outcome="survival")
    data = data.replace(y=np.round(data.y / 5), events=data.events)
    z = stats.zscore(data.X)
    score = sum(z[i] - z[data.y >= data.y[i]].mean(axis=0) for i in np.flatnonzero(data.events))
    ranking = measured_ranking(searched(data, task="build"))
    assert ranking.genes.tolist() == np.argsort(-np.abs(score)).tolist()
    assert (ranking.marks == (score[ranking.genes] < 0)).all()
