"""Combining a recording's windows into one verdict."""

from collections import Counter
from collections.abc import Iterable

from faster_device.reading import Outcome, State, Verdict

_STEPS_PER_STATE = 100
_HIGHEST_CONFIDENCE = 0.99  # Never certain, and two digits on the LCD.
_FAULT_MESSAGES = {
    Outcome.SILENT: "The microphone heard nothing. Check its cable and its gain.",
    Outcome.CLIPPED: "The sound is clipped. Lower the gain, or move the microphone back.",
}


class Tally:
    """Counts network outputs in steps of 0.01, so it does not grow with the recording."""

    def __init__(self, outputs: Iterable[float] = ()) -> None:
        self._steps: Counter[int] = Counter()
        self._faults: Counter[Outcome] = Counter()
        for output in outputs:
            self.add(output)

    def add(self, output: float) -> None:
        self._steps[round(min(max(output, 0), 5) * _STEPS_PER_STATE)] += 1

    def add_fault(self, fault: Outcome) -> None:
        self._faults[fault] += 1

    @property
    def wear(self) -> float:
        return min(max(self._upper_median() / _STEPS_PER_STATE, 1.0), 4.0)

    @property
    def state(self) -> State:
        return State(int(self.wear + 0.5))

    def verdict(self, duration_s: float, window_s: float) -> Verdict:
        judged = self._steps.total()
        if refusal := withheld(judged, self._faults, duration_s, window_s):
            return refusal
        state = self.state
        closeness = sum(
            count * max(0.0, 1 - abs(step / _STEPS_PER_STATE - state))
            for step, count in self._steps.items()
        )
        total = judged + self._faults.total()
        left_out = [
            f"{count} of {total} windows were {fault} and left out."
            for fault, count in self._faults.items()
        ]
        return Verdict(
            Outcome.OK,
            state,
            wear=self.wear,
            confidence=min(round(closeness / total, 2), _HIGHEST_CONFIDENCE),
            message=" ".join(left_out) or None,
        )

    def _upper_median(self) -> int:
        """Of two middle values the more worn one, since a false "healthy" costs most."""
        remaining = self._steps.total() // 2
        for step in sorted(self._steps):
            remaining -= self._steps[step]
            if remaining < 0:
                break
        return step


def fault_verdict(fault: Outcome) -> Verdict:
    return Verdict(fault, message=_FAULT_MESSAGES[fault])


def withheld(
    judged: int, faults: Counter[Outcome], duration_s: float, window_s: float
) -> Verdict | None:
    """The verdict for a recording without a majority of sound windows, else None."""
    if judged > faults.total():
        return None
    if faults:
        return fault_verdict(faults.most_common(1)[0][0])
    return Verdict(
        Outcome.TOO_SHORT,
        message=f"The recording lasts {int(duration_s * 10) / 10:g} s and one window needs "
        f"{window_s:g} s. Record for longer, or train with a shorter --window.",
    )
