"""HITON (Aliferis, Tsamardinos and Statnikov 2003): the diagnosis's neighbours in a network."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from gemsdx import Floats, Grid, Ints, Selection, Selector, Shape, TrainingSet, jit
from gemsdx_plugins.selectors.independence import (
    Evidence,
    FisherZ,
    GSquared,
    Slots,
    dependence,
    make_slots,
    seat,
)


class Neighbours(NamedTuple):
    """A target's parents and children, strongest first, and whether the search was cut short.

    `separators` has a row for each gene: the genes that made it independent, padded with -1.
    """

    genes: Ints
    separators: Ints
    strongest: int
    stopped: bool


class HitonPc(Selector):
    """The genes that no set of up to `max_k` other chosen genes makes independent of the diagnosis.

    Genes enter in order of association, until `max_genes` are in. If none is associated at the
    level `alpha`, the strongest is kept. `levels` is for the test "g2" alone.
    """

    def __init__(
        self,
        test: Literal["fisher-z", "g2"] = "fisher-z",
        alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05,
        max_k: Annotated[int, Field(ge=0, le=8)] = 3,
        levels: Annotated[int, Field(ge=2, le=10)] = 3,
        max_genes: Annotated[int, Field(ge=1, le=1000)] = 50,
    ) -> None:
        self.test = test
        self.alpha = alpha
        self.max_k = max_k
        self.levels = levels
        self.max_genes = max_genes

    def resolve(self, params: dict[str, Any], shape: Shape) -> Iterable[dict[str, Any]]:
        discrete = params.get("test", self.test) == "g2"
        return [{name: value for name, value in params.items() if discrete or name != "levels"}]

    def select(self, train: TrainingSet, grid: Grid) -> Sequence[Selection]:
        # The tests ignore a gene's shift and scale, so affine normalizers share one answer.
        return [Selection(type(self)(**params).discover(train.unscaled)) for params in grid]

    def discover(self, train: TrainingSet) -> Ints:
        """The chosen genes."""
        found = self._neighbours(train, None)
        return found.genes if len(found.genes) else np.array([found.strongest])

    def _evidence(self, train: TrainingSet, target: int | None) -> Evidence:
        # A spouse is tested given a separating set and one gene more.
        shared = train, self.alpha, self.max_k + 1
        tests = GSquared(*shared, self.levels) if self.test == "g2" else FisherZ(*shared)
        return tests.against(target)

    def _neighbours(self, train: TrainingSet, target: int | None) -> Neighbours:
        def search() -> Neighbours:
            evidence = self._evidence(train, target)
            return _parents_and_children(
                evidence, train.n_genes, target, self.max_k, self.max_genes
            )

        key = "hiton", target, self.test, self.alpha, self.max_k, self.levels, self.max_genes
        found = train.shared(key, search)
        if found.stopped:
            train.warn(
                f"HITON stopped at max_genes = {self.max_genes} with candidates left. Lower alpha "
                "or raise max_genes."
            )
        return found


class HitonMb(HitonPc):
    """The Markov blanket: `HitonPc`'s genes, then the other parents of the diagnosis's children.

    A neighbour's neighbour is such a spouse if it depends on the diagnosis again once that
    neighbour joins the genes that had made it independent. If `max_genes` cut the first
    search short, it is not known which genes are neighbours, and no spouse is sought.
    """

    def discover(self, train: TrainingSet) -> Ints:
        found, evidence = self._neighbours(train, None), self._evidence(train, None)
        blanket = dict.fromkeys(super().discover(train).tolist())
        if found.stopped or evidence.deepest < 1:
            return np.array(list(blanket))
        slots = make_slots(evidence, self.max_k + 2)
        for child in found.genes.tolist():
            for gene in self._neighbours(train, child).genes.tolist():
                given = set(found.separators[gene].tolist()) - {-1}
                if gene in blanket or child in given or len(given) >= evidence.deepest:
                    continue
                for slot, each in enumerate([*sorted(given), child, gene]):
                    seat(evidence, slots, slot, each)
                if dependence(evidence, slots, np.arange(len(given) + 2), len(given) + 1) > 1:
                    blanket[gene] = None
        return np.array(list(blanket))


def _parents_and_children(
    evidence: Evidence, width: int, target: int | None, max_k: int, max_genes: int
) -> Neighbours:
    slots = make_slots(evidence, min(max_genes, width) + 1)
    chosen = np.zeros(max_k + 2, np.intp)
    strength = _associations(evidence, slots, chosen, np.empty(width))
    if target is not None:
        strength[target] = -np.inf
    associated = np.flatnonzero(strength > 1)
    candidates = associated[np.argsort(-strength[associated], kind="stable")]
    separators = np.full((width, max_k + 1), -1)
    depth = min(max_k, evidence.deepest)
    count, tried = _interleave(evidence, slots, chosen, candidates, depth, separators)
    genes = slots.genes[:count].copy()
    return Neighbours(genes, separators, int(strength.argmax()), tried < len(candidates))


@jit
def _associations(evidence: Evidence, slots: Slots, chosen: Ints, out: Floats) -> Floats:
    first = chosen[0]
    for gene in range(len(out)):
        seat(evidence, slots, first, gene)
        out[gene] = dependence(evidence, slots, chosen, first)
    return out


@jit
def _interleave(
    evidence: Evidence, slots: Slots, chosen: Ints, candidates: Ints, depth: int, separators: Ints
) -> tuple[int, int]:
    """Admit each candidate, then drop any member that it helps to make independent.

    Gives the number of members, which are left in the first slots, and of candidates tried.
    """
    # Typed as plain integers: from a literal, numba would compile each callee a second time.
    count: Any = np.intp(0)
    nobody: Any = np.intp(-1)
    for tried in range(len(candidates)):
        if count == len(slots.genes) - 1:
            return count, tried
        seat(evidence, slots, count, candidates[tried])
        if _separate(evidence, slots, chosen, count, count, nobody, depth, separators):
            continue
        count += 1
        for member in range(count - 2, -1, -1):
            if _separate(evidence, slots, chosen, member, count - 1, count - 1, depth, separators):
                count -= 1
                for slot in range(member, count):
                    seat(evidence, slots, slot, slots.genes[slot + 1])
    return count, len(candidates)


@jit
def _separate(
    evidence: Evidence,
    slots: Slots,
    chosen: Ints,
    tested: int,
    count: int,
    newcomer: int,
    depth: int,
    separators: Ints,
) -> bool:
    """Look among the first `count` slots, smallest sets first, for one that makes `tested`
    independent, and record it. If there is a `newcomer`, only sets with it are untried."""
    fixed = int(newcomer >= 0)
    for given in range(1, min(depth, count + fixed - (tested < count)) + 1):
        free = given - fixed
        for place in range(free):
            chosen[place] = place
        chosen[free] = newcomer
        chosen[given] = tested
        while True:
            clear = True
            for place in range(free):
                clear &= chosen[place] != tested
            if clear and dependence(evidence, slots, chosen, given) <= 1:
                for place in range(given):
                    separators[slots.genes[tested], place] = slots.genes[chosen[place]]
                return True
            last = free - 1
            while last >= 0 and chosen[last] == count - free + last:
                last -= 1
            if last < 0:
                break
            chosen[last] += 1
            for place in range(last + 1, free):
                chosen[place] = chosen[place - 1] + 1
    return False
