import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.feature_selection import RFE
from sklearn.svm import SVC

import gemsdx
from gemsdx_plugins.selectors import independence
from gemsdx_plugins.selectors.hiton import HitonMb, HitonPc
from gemsdx_plugins.selectors.rfe import SvmRfe
from support import cohort

seeds = st.integers(0, 10_000)


def chosen(selector, X, y):
    return set(selector.fit(X, y).get_support(indices=True).tolist())


@pytest.mark.parametrize(("classes", "step", "genes"), [(2, 1, 9), (3, 7, 12), (4, 25, 40)])
def test_rfe_agrees_with_scikit_learn(classes, step, genes):
    data = cohort(classes=classes, seed=classes)
    oracle = RFE(SVC(kernel="linear", tol=1e-9), n_features_to_select=genes, step=step)
    assert chosen(SvmRfe(genes, step, tol=1e-9), data.X, data.y) == chosen(oracle, data.X, data.y)


def test_rfe_drops_a_share_of_what_is_left():
    data, left = cohort(genes=200), np.arange(200)
    for size in (100, 50, 25, 20):
        weights = SVC(kernel="linear", tol=1e-9).fit(data.X[:, left], data.y).coef_
        left = left[np.argsort(-(weights**2).sum(axis=0))[:size]]
    found = SvmRfe(20, 0.5, tol=1e-9).fit(data.X, data.y).get_support(indices=True)
    np.testing.assert_array_equal(found, left)


def test_rfe_is_not_disturbed_by_a_huge_gene_that_it_has_dropped():
    data = cohort(classes=2)
    train = gemsdx.TrainingSet.of(np.c_[data.X, 1e9 * data.X[:, -1]], data.codes)
    grams = []

    class Watched(SvmRfe):
        def _squared_weights(self, train, values, gram, solver):
            grams.append((gram.copy(), values.T @ values))
            return -np.abs(values).max(axis=1)

    Watched().eliminate(train, {10})
    assert len(grams) > 5
    for downdated, exact in grams:
        np.testing.assert_allclose(downdated, exact, atol=1e-9 * exact.max())


def test_rfe_says_when_its_solver_stops_early():
    with pytest.warns(UserWarning, match="iteration limit"):
        SvmRfe(5, max_iter=2).fit(cohort().X, cohort().y)


def residuals(values, given):
    design = np.c_[np.ones(len(values)), given]
    return values - design @ np.linalg.lstsq(design, values)[0]


def fisher_p(x, target, given):
    r = np.corrcoef(residuals(x, given), residuals(target, given))[0, 1]
    return 2 * stats.norm.sf(abs(np.arctanh(r)) * np.sqrt(len(x) - given.shape[1] - 3))


def f_test_p(x, y, given):
    classes = np.eye(y.max() + 1)[y][:, 1:]
    small, large = ((residuals(x, z) ** 2).sum() for z in (given, np.c_[given, classes]))
    top, bottom = classes.shape[1], len(x) - given.shape[1] - classes.shape[1] - 1
    return stats.f.sf((small - large) / top / (large / bottom), top, bottom)


def g_squared_p(x, y, given):
    strata, statistic, freedom = given @ 3 ** np.arange(given.shape[1]), 0, 0
    for stratum in np.unique(strata):
        table = stats.contingency.crosstab(x[strata == stratum], y[strata == stratum]).count
        test = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood")
        statistic, freedom = statistic + test.statistic, freedom + test.dof
    return stats.chi2.sf(statistic, freedom)


@given(seeds, st.integers(0, 2), st.sampled_from(["binary", "classes", "gene", "g2"]))
def test_each_independence_test_turns_at_the_oracles_p_value(seed, given, case):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, 4)) + rng.normal(size=(200, 1)) * 0.3
    y = rng.integers(0, 2 if case in ("binary", "gene") else 3, 200)
    if case == "g2":
        cut = np.digitize(stats.rankdata(X, axis=0), [67.5, 134.5])
        p = g_squared_p(cut[:, given], y, cut[:, :given])
    else:
        oracle = f_test_p if case == "classes" else fisher_p
        p = oracle(X[:, given], X[:, 3] if case == "gene" else y, X[:, :given])
    train = gemsdx.TrainingSet.of(X, y)
    tests = (
        independence.GSquared(train, p, 3, 3) if case == "g2" else independence.FisherZ(train, p, 3)
    )
    evidence = tests.against(3 if case == "gene" else None)
    assert given <= evidence.deepest
    slots = independence.make_slots(evidence, 3)
    for gene in range(given + 1):
        independence.seat(evidence, slots, gene, gene)
    assert independence.dependence(evidence, slots, np.arange(3), given) == pytest.approx(1)


def test_discretising_keeps_few_values_apart_and_ties_together():
    genes = np.array([[0, 0, 0, 0, 0, 0, 0, 1, 2], [9, 8, 7, 6, 5, 4, 3, 2, 1], [5] * 9], float)
    wanted = [[0, 0, 0, 0, 0, 0, 0, 1, 2], [2, 2, 2, 1, 1, 1, 0, 0, 0], [0] * 9]
    np.testing.assert_array_equal(independence.discretise(genes, 3), wanted)


def plain_hiton(X, y, alpha, max_k):
    """Interleaved HITON-PC as published, trying every subset afresh."""

    def independent(gene, others):
        sets = (s for k in range(1, max_k + 1) for s in itertools.combinations(others, k))
        return any(f_test_p(X[:, gene], y, X[:, list(s)]) >= alpha for s in sets)

    p = np.array([f_test_p(x, y, X[:, :0]) for x in X.T])
    members = []
    for candidate in np.argsort(p)[: np.sum(p < alpha)].tolist():
        members.append(candidate)
        for gene in members[::-1]:
            if independent(gene, [other for other in members if other != gene]):
                members.remove(gene)
                if gene == candidate:
                    break
    return members


@pytest.mark.parametrize(("seed", "max_k"), [(0, 0), (1, 1), (2, 2), (3, 3), (4, 2), (5, 3)])
def test_hiton_pc_agrees_with_a_plain_implementation(seed, max_k):
    data = cohort(n=60, genes=30, effect=0.9, seed=seed)
    found = HitonPc(alpha=0.1, max_k=max_k).fit(data.X, data.y).get_support(indices=True)
    assert found.tolist() == plain_hiton(data.X, data.codes, 0.1, max_k)


PARENTS, CHILDREN, SPOUSES = {0, 1}, {2, 3}, {4, 5}


def network(seed, classes, discrete, n=3000):
    """Beside the blanket: a grandparent, a grandchild, a sibling, a spouse's parent, and noise."""
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 2, (n, 40)).astype(float) if discrete else rng.normal(size=(n, 40))

    def cause(effect, *causes):
        total = sum(stats.zscore(each) for each in causes)
        X[:, effect] = rng.normal(size=n) + total
        if discrete:
            X[:, effect] = X[:, effect] > 0

    cause(0, X[:, 6])
    cause(4, X[:, 9])
    drive = stats.zscore(X[:, :2]).sum(axis=1) + 1.5 * rng.normal(size=n)
    y = np.digitize(drive, np.quantile(drive, np.arange(1, classes) / classes))
    cause(2, y, X[:, 4])
    cause(3, y, X[:, 5])
    cause(7, X[:, 2])
    cause(8, X[:, 1])
    return X, y


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("test", ["fisher-z", "g2"])
def test_hiton_recovers_a_simulated_network(test, classes, seed):
    X, y = network(seed, classes, discrete=test == "g2")
    assert chosen(HitonPc(test, alpha=1e-4), X, y) == PARENTS | CHILDREN
    assert chosen(HitonMb(test, alpha=1e-4), X, y) == PARENTS | CHILDREN | SPOUSES


@given(seeds, st.integers(3, 12), st.sampled_from(["fisher-z", "g2"]))
def test_hiton_never_selects_nothing_however_few_the_samples(seed, n, test):
    X = np.random.default_rng(seed).normal(size=(n, 6))
    X[:, 0] = 1
    genes = HitonMb(test, alpha=1e-6).fit(X, np.arange(n) % 3).get_support(indices=True)
    assert 1 <= len(genes) == len(set(genes))


def test_hiton_keeps_one_of_two_copies_of_a_perfect_marker():
    data = cohort(classes=2)
    X = np.c_[data.X, data.codes, data.codes]
    assert chosen(HitonPc(), X, data.y) == {80}


@pytest.mark.parametrize("hiton", [HitonPc, HitonMb])
def test_hiton_says_when_it_stops_at_its_limit(hiton):
    with pytest.warns(UserWarning, match="max_genes = 3"):
        assert len(chosen(hiton(max_k=0, max_genes=3), cohort().X, cohort().y)) == 3


@pytest.mark.parametrize("selector", [{"name": "svm-rfe", "genes": 10}, "hiton-mb"])
def test_selecting_among_noise_stays_at_chance(selector):
    study = gemsdx.Study(normalizers=["zscore"], selectors=[selector], design={"outer": 4})
    noise = (cohort(n=60, genes=300, classes=2, effect=0, seed=seed) for seed in range(4))
    assert np.mean([gemsdx.search(data, study).metrics["accuracy"] for data in noise]) < 0.62
