"""When a machine's spell in state 4 begins and ends, so that each gets one SMS. No I/O."""

from dataclasses import dataclass

from faster_device.formats.wire.messages import Message
from faster_device.records.reading import Mark, Reading, State
from faster_device.records.types import ServiceEntry, Work


@dataclass(frozen=True)
class Occasion:
    """How a message came about, which the message itself does not say."""

    is_replayed: bool = False
    """As from a backup. It goes only to the dashboard, which knows what it already has."""
    is_moved: bool = False
    is_out_of_service: bool = False


USUAL = Occasion()


def opens_episode(message: Message, occasion: Occasion) -> bool:
    return _live_state(message, occasion) is State.SERVICE_NOW and not occasion.is_out_of_service


def closes_episode(message: Message, occasion: Occasion) -> bool:
    """State 3 does not, or a machine on the edge would send an SMS every other hour."""
    if isinstance(message, Reading) and Mark.CUT_SHORT not in message.marks:
        return _live_state(message, occasion) in (State.HEALTHY, State.EARLY_WEAR)
    return isinstance(message, ServiceEntry) and message.work is Work.PARTS_REPLACED


def _live_state(message: Message, occasion: Occasion) -> State | None:
    """An old recording that is analysed again is no news of the machine. One moved to it is."""
    if isinstance(message, Reading) and (message.id == message.recording_id or occasion.is_moved):
        return message.verdict.state
    return None
