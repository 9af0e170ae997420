"""When a machine's spell in state 4 begins and ends, so that each gets one SMS. No I/O."""

from faster_device.formats.messages import Message, ServiceEntry, Work
from faster_device.reading import Mark, Reading, State


def opens_episode(message: Message) -> bool:
    return _live_state(message) is State.SERVICE_NOW


def closes_episode(message: Message) -> bool:
    """State 3 does not, or a machine on the edge would send an SMS every other hour."""
    if isinstance(message, Reading) and Mark.CUT_SHORT not in message.marks:
        return _live_state(message) in (State.HEALTHY, State.EARLY_WEAR)
    return isinstance(message, ServiceEntry) and message.work is Work.PARTS_REPLACED


def _live_state(message: Message) -> State | None:
    """An old recording that is analysed again is no news of the machine."""
    if isinstance(message, Reading) and message.id == message.recording_id:
        return message.verdict.state
    return None
