"""A backpropagation network with one hidden layer, trained in the row space of the data."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from pydantic import Field

from gemsdx import Array, Classifier, Floats, Grid, Ints, TrainingSet, jit
from gemsdx_plugins.classifiers.common import (
    ClassWeight,
    Count,
    class_weights,
    gives_samples_away,
    log_softmax,
)
from gemsdx_plugins.classifiers.row_space import row_space

_MOMENTUM = 0.9
_FIRST_RATE = 0.3
# A fall in the validation loss smaller than this is no improvement.
_PROGRESS = 1e-3


class NeuralNetwork(Classifier):
    """Sigmoid hidden units and a softmax, by gradient descent with momentum and an adaptive rate.

    A fifth of the training patients is set aside until their loss has not fallen for `patience`
    epochs. The network is then trained again on all, for the number of epochs that did best.
    """

    def __init__(
        self,
        hidden: Annotated[int, Field(ge=1, le=10_000)] = 10,
        class_weight: ClassWeight = "none",
        patience: Count = 25,
        max_epochs: Count = 10_000,
    ) -> None:
        self.hidden = hidden
        self.class_weight = class_weight
        self.patience = patience
        self.max_epochs = max_epochs

    def _trained(self, train: TrainingSet) -> tuple[Floats, Floats]:
        """Both layers, as (inputs, then the bias) x outputs; the first takes the row space."""
        space, n = row_space(train), train.n
        scale = np.sqrt(n / space.squares[-1]) if len(space.squares) else 1.0
        inputs = np.column_stack([space.training * scale, np.ones(n)])
        rng = np.random.default_rng(train.seed)
        # Mixtures of samples, unlike random coordinates, do not depend on the signs of the axes.
        first = rng.normal(size=(self.hidden, n)) @ inputs
        first[:, -1] = 0.0
        # Among many axes, large starting weights leave noise that training never removes. Among
        # few, small ones leave the network linear, on a plateau that early stopping would end.
        first /= np.sqrt(np.mean((first @ inputs.T) ** 2) * len(space.squares) / 2) or 1.0
        first[:, -1] = rng.normal(0, 0.5, self.hidden)
        second = rng.normal(size=(train.n_classes, self.hidden + 1)) / np.sqrt(self.hidden)
        second[:, -1] = 0.0
        weights = class_weights(train, self.class_weight)[train.y]
        learning, watched = train.shared("early stopping", lambda: _set_aside(train))

        def descend(
            layers: tuple[Floats, Floats], taught: Floats, judged: Floats, epochs: int
        ) -> int:
            taught, judged = taught / taught.sum(), judged / (judged.sum() or 1)
            return _descend(inputs, train.y, taught, judged, int(self.patience), epochs, *layers)

        trial = first.copy(), second.copy()
        epochs = descend(trial, weights * learning, weights * watched, int(self.max_epochs))
        if epochs == self.max_epochs:
            train.warn("A neural network was still improving at its last epoch. Raise max_epochs.")
        descend((first, second), weights, np.zeros(n), epochs)
        first[:, :-1] *= scale
        return first.T, second.T

    def sweep(self, train: TrainingSet, grid: Grid) -> Floats:
        held_out = row_space(train).held_out
        layers = (type(self)(**params)._trained(train) for params in grid)
        return np.stack([_output(held_out @ a[:-1] + a[-1], b) for a, b in layers])

    def learn(self, train: TrainingSet) -> None:
        first, self.second_ = self._trained(train)
        self.weights_, self.biases_ = row_space(train).on_genes(train, first[:-1], first[-1])
        self.holds_samples_ = gives_samples_away(self.hidden, train)

    def scores(self, X: Array) -> Array:
        xp = X.__array_namespace__()
        return _output(X @ xp.asarray(self.weights_) + xp.asarray(self.biases_), self.second_)


def _set_aside(train: TrainingSet) -> tuple[Floats, Floats]:
    """Who teaches and who judges the trial run; everyone does both if a class would be lost."""
    for part, held_out in train.splits(5) if np.ptp(train.samples.patients) else []:
        if part.n_classes == train.n_classes:
            watched = np.bincount(held_out, minlength=train.n).astype(np.float64)
            return 1 - watched, watched
    return np.ones(train.n), np.ones(train.n)


def _output(sums: Array, second: Floats) -> Array:
    """The sigmoid is x / sqrt(1 + x^2): shaped like tanh, and many times quicker to compute."""
    xp = sums.__array_namespace__()
    hidden = sums / xp.sqrt(1 + sums * sums)
    return log_softmax(hidden @ xp.asarray(second[:-1]) + xp.asarray(second[-1]))


@jit
def _descend(
    inputs: Floats,
    y: Ints,
    taught: Floats,
    judged: Floats,
    patience: int,
    epochs: int,
    first: Floats,
    second: Floats,
) -> int:
    """Train in place, and return the number of epochs after which the judged loss was least.

    `taught` and `judged` weigh each sample in the two losses. With no judge, every epoch is run.
    """
    n, units, k = len(y), len(first), len(second)
    hidden, slopes = np.ones((units + 1, n)), np.empty((units, n))
    speeds = np.zeros(first.shape), np.zeros(second.shape)
    rate, last, least, best = _FIRST_RATE, np.inf, np.inf, 0
    for epoch in range(epochs + 1):
        sums = np.dot(first, inputs.T)
        for h in range(units):
            for i in range(n):
                damping = 1 / np.sqrt(1 + sums[h, i] * sums[h, i])
                hidden[h, i], slopes[h, i] = sums[h, i] * damping, damping * damping * damping
        errors = np.dot(second, hidden)
        loss, verdict = 0.0, 0.0
        for i in range(n):
            top, own, total = -np.inf, errors[y[i], i], 0.0
            for c in range(k):
                top = max(top, errors[c, i])
            for c in range(k):
                errors[c, i] = np.exp(errors[c, i] - top)
                total += errors[c, i]
            for c in range(k):
                errors[c, i] *= taught[i] / total
            errors[y[i], i] -= taught[i]
            surprise = np.log(total) + top - own
            loss, verdict = loss + taught[i] * surprise, verdict + judged[i] * surprise
        if epoch and (verdict == 0 or verdict < least - _PROGRESS):
            least, best = verdict, epoch
        if epoch == epochs or epoch - best >= patience:
            break
        # An overshoot costs the momentum and half the rate; a good step earns a longer one.
        momentum, rate = (0.0, rate / 2) if loss > last else (_MOMENTUM, rate * 1.05)
        last = loss
        blame = np.dot(second.T, errors)
        for h in range(units):
            for i in range(n):
                slopes[h, i] *= blame[h, i]
        _step(first, speeds[0], np.dot(slopes, inputs), momentum, rate)
        _step(second, speeds[1], np.dot(errors, hidden.T), momentum, rate)
    return best


@jit
def _step(layer: Floats, speed: Floats, gradient: Floats, momentum: float, rate: float) -> None:
    for i in range(layer.shape[0]):
        for j in range(layer.shape[1]):
            speed[i, j] = momentum * speed[i, j] - rate * gradient[i, j]
            layer[i, j] += speed[i, j]
