"""The built-in gene selectors."""

from __future__ import annotations

from gemsdx import OUTCOMES, Plugin, hookimpl
from gemsdx_plugins.normalizers.basic import Identity
from gemsdx_plugins.selectors.association import Association
from gemsdx_plugins.selectors.filters import BetweenWithin, KruskalWallis, S2nOvo, S2nOvr
from gemsdx_plugins.selectors.hiton import HitonMb, HitonPc
from gemsdx_plugins.selectors.rfe import SvmRfe
from gemsdx_plugins.selectors.soft import SoftWeights

SIZES = {"genes": [25, 50, 100, 500, 1000]}
ALPHAS = {"alpha": [0.01, 0.05]}


@hookimpl
def register_selectors() -> list[Plugin]:
    return [
        Plugin("none", Identity(), {}, "Every gene", OUTCOMES),
        Plugin("bw", BetweenWithin(), SIZES, "Between-class over within-class sum of squares"),
        Plugin("s2n-ovr", S2nOvr(), SIZES, "Signal to noise of each class against the rest"),
        Plugin("s2n-ovo", S2nOvo(), SIZES, "Signal to noise of each pair of classes"),
        Plugin("kw", KruskalWallis(), SIZES, "Kruskal-Wallis one-way analysis of ranks"),
        Plugin(
            "correlation", Association(), SIZES, "Correlation with the outcome", ("continuous",)
        ),
        Plugin(
            "cox-score", Association(), SIZES, "The Cox score of each gene alone", ("survival",)
        ),
        Plugin(
            "soft",
            SoftWeights(),
            {},
            "Genes weighted by how well they go with the outcome",
            OUTCOMES,
        ),
        Plugin("svm-rfe", SvmRfe(), SIZES, "Recursive elimination by a linear SVM's weights"),
        Plugin("hiton-pc", HitonPc(), ALPHAS, "The diagnosis's parents and children (HITON)"),
        Plugin("hiton-mb", HitonMb(), ALPHAS, "The diagnosis's Markov blanket (HITON)"),
    ]
