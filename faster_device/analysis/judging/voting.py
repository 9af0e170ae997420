"""A recording's windows vote on its state, each with the network's outputs for it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faster_device.analysis.familiarity.examples import Kind
from faster_device.analysis.features.common import Floats, median
from faster_device.records.reading import State

_MOST_DISSENT_FROM_HEALTHY = 0.4


@dataclass(frozen=True)
class Vote:
    state: State
    condition: str | None
    wear: float
    confidence: float


def count_votes(outputs: Floats, kinds: Sequence[Kind]) -> Vote:
    return _by_wear(outputs[:, 0]) if outputs.shape[1] == 1 else _by_kind(outputs, kinds)


def probabilities(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return shares


def _by_wear(wears: Floats) -> Vote:
    """Of two middle values the more worn one wins, since a false "healthy" costs most."""
    wear = round(float(np.sort(wears)[len(wears) // 2].clip(1, 4)), 2)
    state = State(int(wear + 0.5))
    return Vote(state, None, wear, float((1 - abs(wears - state)).clip(0).mean()))


def _by_kind(outputs: Floats, kinds: Sequence[Kind]) -> Vote:
    states = np.array([state for state, _ in kinds])
    # Healthy's conditions share one vote, or their number alone could outweigh a fault.
    is_healthy = states == State.HEALTHY
    of_kind = probabilities(outputs[:, 1:] - is_healthy * np.log(max(1, is_healthy.sum())))
    of_state = of_kind @ (states[:, None] == list(State))
    support = median(of_state) + 1e-3 * of_state.mean(axis=0)
    # A false "healthy" costs most, so it needs a clear majority.
    if np.mean(of_state.argmax(axis=1) > 0) > _MOST_DISSENT_FROM_HEALTHY:
        support[0] = -1
    state = State(int(support.argmax()) + 1)
    _, condition = kinds[int(np.where(states == state, of_kind.mean(axis=0), -1).argmax())]
    # The scores decide the state, and wear is held to agree with it.
    wear = median(outputs[:, 0]).clip(max(1, state - 0.49), min(4, state + 0.49))
    confidence = float(of_state[:, state - 1].mean())
    return Vote(state, condition or None, round(float(wear), 2), confidence)
