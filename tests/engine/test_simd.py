"""Compiled loops take four or eight values at a time, by processor. Both forms run on any."""

import os
import subprocess
import sys

import numpy as np

import gemsdx
from gemsdx.numerics.simd import WIDTH
from support import ROOT, cohort


def scores():
    study = gemsdx.Study(
        design={"outer": 3},
        normalizers="minmax",
        selectors=["none", {"name": "bw", "genes": [5, 21]}],
        classifiers=[{"name": name, "C": 10, "tol": 1e-10} for name in ("svm-ovr", "svm-ovo")],
    )
    result = gemsdx.search(cohort(n=311, genes=403), study)
    X = np.random.default_rng(0).normal(size=(21, 1101))
    rough = gemsdx.TrainingSet.of(X).rough_gram
    np.testing.assert_allclose(rough, X @ X.T, atol=1e-3)
    return np.concatenate([each.scores for each in result.folds], axis=1)


def test_the_other_width_gives_the_same_scores(tmp_path):
    script = (
        "import sys, numpy, gemsdx.numerics.jit as compiled\n"
        "compiled.WIDE_REGISTERS = not compiled.WIDE_REGISTERS\n"
        "from gemsdx.numerics.simd import WIDTH\n"
        "from engine.test_simd import scores\n"
        "numpy.save(sys.argv[1], scores())\n"
        "print(WIDTH)"
    )
    private = {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": str(ROOT / "tests")}
    command = [sys.executable, "-c", script, tmp_path / "scores.npy"]
    width = int(subprocess.check_output(command, env=os.environ | private))
    mine = scores()
    assert {width, WIDTH} == {4, 8}
    np.testing.assert_allclose(np.load(tmp_path / "scores.npy"), mine, atol=1e-7)
