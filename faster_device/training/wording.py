"""Saying plainly how good a model is, what that figure leaves out, and what to record next."""

from collections import Counter
from collections.abc import Sequence

from faster_device.analysis.accuracy import Accuracy, Scores
from faster_device.analysis.baseline import SETTLED_RECORDINGS
from faster_device.analysis.examples import Example, by_group, units_by_state
from faster_device.analysis.model import Model
from faster_device.reading import Mark, State

_FEWEST_GROUPS_PER_STATE = 5
_GOOD_ACCURACY = 0.9
_POOR_ACCURACY_IN_A_STATE = 0.5


def summary(model: Model) -> list[str]:
    accuracy = model.accuracy
    if model.is_healthy_only:
        return ["A healthy-only model: it answers state 1, or unfamiliar when the sound changes."]
    if accuracy is None:
        return [
            "Do not rely on this model: its accuracy could not be measured. That needs two states "
            "with two recordings each, from different groups or days."
        ]
    if Mark.UNTRUSTED_MODEL in model.marks:
        verdict = "Do not use this model: it cannot be shown to do better than chance."
    elif _errs_badly(accuracy):
        verdict = "Use this model with care: it beats chance, but it makes mistakes that matter."
    elif _is_barely_tested(accuracy):
        verdict = "Use this model with care: it did well, but on too few recordings to be sure."
    else:
        verdict = "This model is fit for use."
    unit = accuracy.held_out_by
    return [verdict, *figures(accuracy, f", held out by {unit} ({accuracy.groups} {unit}s)")]


def needs_care(model: Model) -> bool:
    if not (scores := model.accuracy):
        return model.provisional
    return _errs_badly(scores) or _is_barely_tested(scores)


def figures(scores: Scores, how: str = "") -> list[str]:
    low, high = scores.interval
    return [
        f"Right on {scores.right} of {scores.recordings} recordings ({scores.accuracy:.1%}; "
        f"95% interval {low:.0%} to {high:.0%}){how}. "
        f"Always naming the commonest state gets {scores.majority:.1%}.",
        f"State 4: {scores.missed_4s} missed and {scores.false_4s} false. Faulty but called "
        f"healthy: {scores.false_healthy}. Given no state: {sum(scores.withheld)}.",
    ]


def limits(model: Model, examples: Sequence[Example], untested: Sequence[State]) -> list[str]:
    notes = [
        f"State {state.value} could not be tested: its recordings were held out all at once, "
        "and judged by a model that had never heard it."
        for state in untested
    ]
    if model.layers and (scarce := _scarce(examples)):
        listed = ", ".join(f"state {state.value} has {count}" for state, count in scarce.items())
        notes.append(
            f"Too few recordings for a sure figure: each state needs {_FEWEST_GROUPS_PER_STATE} "
            f"from different groups or days, and {listed}."
        )
    if model.accuracy and model.accuracy.held_out_by != "cycle":
        notes.append(
            "The model is untested on a new cycle: that needs every state from two cycles."
        )
    return notes + model.caveats


def advice(model: Model, examples: Sequence[Example], untested: Sequence[State]) -> list[str]:
    if model.is_healthy_only:
        settle = f"Record the healthy machine on other days, {SETTLED_RECORDINGS} times in all."
        return [settle] * model.provisional + [
            "Keep recording until the wear parts are replaced, then label that cycle."
        ]
    steps = [
        f"Record the machine in state {state.value}, {state.words.lower()}."
        for state in State
        if state not in model.states
    ]
    steps += [
        f"Record state {state.value} on at least {_FEWEST_GROUPS_PER_STATE - count} more "
        f"{'day' if count == _FEWEST_GROUPS_PER_STATE - 1 else 'days'}."
        for state, count in _scarce(examples).items()
    ]
    if model.accuracy and Mark.UNTRUSTED_MODEL in model.marks and not steps:
        steps.append(
            "Check the labels, and that the microphone was always at the marked spot. If both "
            "are right, this wear may not be audible from there: try another spot."
        )
    elif model.accuracy and (pair := _most_confused(model.accuracy, untested)):
        steps.append(f"Review the recordings near the change from state {pair[0]} to {pair[1]}.")
    if not model.accuracy or model.accuracy.held_out_by != "cycle":
        steps.append("Record through another cycle, to test the model on new wear parts.")
    return steps


def _errs_badly(scores: Scores) -> bool:
    """A high accuracy can hide a rare state that is mostly missed."""
    misses_a_state = any(
        count and scores.confusion[index][index] <= _POOR_ACCURACY_IN_A_STATE * count
        for index, count in enumerate(scores.by_state)
    )
    is_often_wrong = scores.right < _GOOD_ACCURACY * scores.recordings
    return bool(scores.false_healthy) or misses_a_state or is_often_wrong


def _is_barely_tested(accuracy: Accuracy) -> bool:
    counts = accuracy.by_state if accuracy.held_out_by == "cycle" else accuracy.units
    return any(0 < count < _FEWEST_GROUPS_PER_STATE for count in counts)


def _scarce(examples: Sequence[Example]) -> dict[State, int]:
    counts = sorted(units_by_state(examples, by_group).items())
    return {state: count for state, count in counts if count < _FEWEST_GROUPS_PER_STATE}


def _most_confused(scores: Scores, untested: Sequence[State]) -> tuple[int, int] | None:
    mistakes = Counter[tuple[int, int]]()
    for true, row in enumerate(scores.confusion, start=1):
        for given, count in enumerate(row, start=1):
            if true != given and true not in untested:
                mistakes[min(true, given), max(true, given)] += count
    return next((pair for pair, _ in (+mistakes).most_common()), None)
