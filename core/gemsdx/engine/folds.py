"""Who trains and who is tested, in both loops. A patient is never on both sides."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gemsdx.arrays import Ints, Labels
from gemsdx.contracts.splitting import divide, stratified
from gemsdx.data.copies import compared_genes
from gemsdx.data.dataset import Dataset, part_of_split
from gemsdx.engine.study import Design, Study
from gemsdx.errors import GemsError, listed, setting

# Pairings drawn when the study's own metric needs leave-pair-out folds, not only one beside it.
PAIRINGS = 5


@dataclass(frozen=True, eq=False)
class Fold:
    """An outer fold, with the inner folds that divide its training samples."""

    repeat: int
    number: int
    train: Ints
    test: Ints
    inner: list[tuple[Ints, Ints]]


@dataclass(frozen=True, eq=False)
class Layout:
    """A design applied to a dataset.

    `pairs` are extra outer folds, for a metric that compares the samples of a fold, when
    `folds` hold one patient each.
    `final` are the samples that train the final model, and `choosing` the splits, a list for each
    repeat, on which its configuration is chosen. `names` are what the user calls the folds.
    """

    design: Design
    folds: list[Fold]
    pairs: list[Fold]
    final: Ints
    choosing: list[list[tuple[Ints, Ints]]]
    names: Labels


def seed_for(seed: int, rows: Ints) -> int:
    """A seed that depends only on the study's seed and on who is in the training set."""
    return zlib.crc32(rows.astype(np.int64).tobytes(), seed) >> 1


def lay_out(
    data: Dataset, study: Study, check: Callable[[Ints], None], *, with_pairs: bool, paired: bool
) -> Layout:
    """Draw the folds of both loops, once `check` has passed the samples that may be trained on.

    A metric such as AUC needs two patients in a fold, so `with_pairs` adds such folds to
    leave-one-out. If the study's own metric is `paired`, the inner folds hold two as well.
    """
    design, everyone = study.design, np.arange(len(data.X))
    nest = design.outer in (design.inner + 1, "cohort")
    given = _given_folds(data, design)
    if data.folds is not None and given is not None and (tested := _test_part(given)) is not None:
        # As in an external validation, the model keeps its samples and the test loses their copies.
        train = everyone[~tested]
        test = everyone[~np.isin(data.patients, data.patients[train])]
        if not len(test):
            raise GemsError(
                "Every test sample is a copy of a training sample, so nothing is left to test. "
                f"Correct {setting('folds')}, or leave it out."
            )
        check(train)
        fold = Fold(0, 0, train, test, _inner_folds(_seen_from(data, train), study, train, paired))
        design = design.model_copy(update={"repeats": 1})
        return Layout(design, [fold], [], train, [fold.inner], np.arange(1))

    check(everyone)
    patients = int(data.patients.max()) + 1
    if given is not None:
        assignments = [np.unique(given, return_inverse=True)[1]]
    elif isinstance(design.outer, str) or design.outer >= patients:
        assignments = [data.patients]
    else:
        rng = np.random.default_rng(study.seed)
        assignments = [
            stratified(data.codes, data.patients, design.outer, rng) for _ in range(design.repeats)
        ]
    count = int(assignments[0].max()) + 1
    nest = count > 2 and (nest or count == design.inner + 1)

    folds, choosing = [], []
    for repeat, assignment in enumerate(assignments):
        choosing.append(_apart(_People.of(data), everyone, assignment))
        for number, (train, test) in enumerate(choosing[-1]):
            own = _People.of(data) if given is None else _seen_from(data, train)
            if nest:
                inner = _apart(own, train, assignment[train])
            else:
                inner = _inner_folds(own, study, train, paired)
            folds.append(Fold(repeat, number, train, test, inner))
    pairs = _pair_folds(data, study, paired) if with_pairs and count == patients else []
    resolved = Design(
        outer=design.outer if isinstance(design.outer, str) and data.folds is None else count,
        inner=count - 1 if nest else design.inner,
        repeats=len(assignments),
    )
    names = np.arange(count) if given is None else np.unique(given)
    return Layout(resolved, folds, pairs, everyone, choosing, names)


class _People(NamedTuple):
    """Each sample's id, stratum and patient."""

    samples: list[str]
    codes: Ints
    patients: Ints

    @classmethod
    def of(cls, data: Dataset) -> _People:
        return cls(data.samples, data.codes, data.patients)


def _seen_from(data: Dataset, train: Ints) -> _People:
    """With the copies that the training samples alone show, so that no test value moves a fold."""
    own = data.take(genes=compared_genes(len(data.genes))).take(train)
    patients = np.zeros(len(data.X), np.intp)
    patients[train] = own.patients
    return _People(data.samples, data.codes, patients)


def _apart(data: _People, rows: Ints, folds: Ints) -> list[tuple[Ints, Ints]]:
    """`divide`. A patient who is in several given folds trains no model that tests one of them."""
    splits = []
    for train, test in divide(rows, folds):
        tested = np.zeros(len(data.samples), bool)
        tested[data.patients[test]] = True
        splits.append((train[~tested[data.patients[train]]], test))
        if not len(splits[-1][0]):
            raise GemsError(
                f"The fold or cohort of {data.samples[test[0]]} holds a copy of every other "
                "patient, so it is no independent test. Give each table once."
            )
    return splits


def _inner_folds(data: _People, study: Study, train: Ints, paired: bool) -> list[tuple[Ints, Ints]]:
    patients, count = len(set(data.patients[train].tolist())), study.design.inner
    if patients < 2:
        raise GemsError(
            "A fold leaves only one patient to train on, counting a sample's copies as one. Add "
            "patients, or use more folds."
        )
    rng = np.random.default_rng(seed_for(study.seed, train))
    if paired:
        count = min(count, max(2, patients // 2))
    folds = stratified(data.codes[train], data.patients[train], count, rng)
    return divide(train, folds)


def _pair_folds(data: Dataset, study: Study, paired: bool) -> list[Fold]:
    """Leave-pair-out: each fold holds one patient of every class, until all have been out.

    Other outcomes are paired at random: an event and a censored time are an easy pair to order.
    """
    rng = np.random.default_rng(study.seed)

    def pairing() -> Ints:
        if data.outcome == "classes":
            sides = [np.unique(data.patients[data.codes == c]) for c in np.unique(data.codes)]
        else:
            sides = np.array_split(rng.permutation(data.patients.max() + 1), 2)
        longest = max(map(len, sides))
        return np.column_stack([np.resize(rng.permutation(side), longest) for side in sides])

    rounds = PAIRINGS if paired or data.outcome != "classes" else 1
    chosen = {frozenset(each.tolist()): None for _ in range(rounds) for each in pairing()}
    folds = []
    for number, together in enumerate(chosen):
        out = np.isin(data.patients, list(together))
        train = np.flatnonzero(~out)
        if len(set(data.patients[train].tolist())) > 1:
            inner = _inner_folds(_People.of(data), study, train, paired)
            folds.append(Fold(0, number, train, np.flatnonzero(out), inner))
    return folds


def _given_folds(data: Dataset, design: Design) -> Labels | None:
    """The user's folds, or the batches or cohorts to leave out, once they are known to be sound."""
    given, what = data.folds, "fold"
    if design.outer in ("batch", "cohort"):
        what = str(design.outer)
        given = data.batches if what == "batch" else data.cohorts
        if given is None or data.folds is not None:
            needs = (
                f"the batch column ({setting('batch')})" if what == "batch" else "several tables"
            )
            raise GemsError(f"{setting('outer', what)} needs {needs}, and no {setting('folds')}.")
    if given is None:
        return None
    if given.dtype.kind in "OU" and what != "cohort":
        given = np.array([str(value).strip() for value in given])
        if all(value.isdecimal() for value in given):
            given = given.astype(np.intp)
    if data.folds is not None:  # A batch may be named "discovery" without being a training set.
        given = _in_split_words(given)
    names, folds = np.unique(given, return_inverse=True)
    if len(names) < 2:
        raise GemsError(f"Every sample has the {what} '{names[0]}'. At least two are needed.")
    # Copies are found by judgement, and only leave training. A named patient is the user's word.
    if data.groups is None or what == "cohort":
        return given
    patients = np.unique(data.groups, return_inverse=True)[1]
    home = np.empty(patients.max() + 1, np.intp)
    home[patients] = folds
    torn = np.isin(patients, patients[home[patients] != folds])
    if torn.any():
        raise GemsError(
            f"Samples of one patient are not all in one {what}, so the patient would be tested by "
            f"a model trained on them: {listed(np.array(data.samples)[torn])}. Put each patient "
            f"in one {what}, or leave those samples out."
        )
    return given


def _in_split_words(given: Labels) -> Labels:
    """The user's folds, with the parts of a split under their usual names."""
    names = {str(name) for name in given}
    if "train" in map(part_of_split, names):
        return np.array([part_of_split(name) or name for name in given])
    hints = (part_of_split(name) or name.casefold() in ("true", "yes") for name in names)
    if len(names) == 2 and any(hints):
        raise _unclear_split(names)
    return given


def _unclear_split(names: set[str]) -> GemsError:
    return GemsError(
        f"A train-test split may hold only 'train' and 'test', not {listed(sorted(names))}. "
        "Give each sample one of the two (the choice is validated within 'train'), or number "
        "the folds."
    )


def _test_part(given: Labels) -> Labels | None:
    """The tested samples, if the folds are a train-test split."""
    names = {str(name) for name in given}
    if names in ({"train", "test"}, {"train", "validation"}):
        return np.isin(given, ["test", "validation"])
    if "train" in names:
        raise _unclear_split(names)
    return None
