"""Short strings that stand for a machine's records, for tests of the rules alone."""

import re
from datetime import UTC, timedelta

from faster_device.records.order import link_to
from faster_device.records.reading import Mark, Outcome, State, Verdict, new_id
from faster_device.records.timeline import Timeline
from faster_device.records.types import Correction, ServiceEntry, Work
from tests.support.fakes import NOON, a_reading

HOUR, DAY = timedelta(hours=1), timedelta(days=1)

_WORK = {"R": Work.PARTS_REPLACED, "O": Work.OUT_OF_SERVICE, "B": Work.BACK_IN_SERVICE}


def story(text, every=HOUR, start=NOON, device="box-1"):
    """One box's events in order. A digit is a state, u unfamiliar and U strongly so, and c cuts
    the next short. R replaces the parts, O is out of service and B is back in service.
    """
    events = []
    for number, (cut, sign) in enumerate(re.findall("(c?)(.)", text)):
        when, link = start + number * every, link_to(events[-1].id) if events else None
        if sign in _WORK:
            event = ServiceEntry(new_id(), "mill-a", when, _WORK[sign], device=device, follows=link)
        else:
            verdict = Verdict(Outcome.UNFAMILIAR, deviation=2.5 if sign == "U" else 1.2)
            event = a_reading(
                device=device,
                recorded_at=when,
                verdict=Verdict(Outcome.OK, State(int(sign))) if sign.isdigit() else verdict,
                marks=frozenset([Mark.CUT_SHORT] if cut else []),
                follows=link,
            )
        events.append(event)
    return events


def voided(event):
    return Correction(new_id(), None, event.id, 1)


def timeline(records, now=NOON + 100 * DAY, zone=UTC):
    return Timeline("mill-a", records, zone, now)


def states(records, **options):
    """The standing readings in order. One whose time is not believed has a question mark."""
    return " ".join(
        f"{each.reading.verdict.state or 'u'}{'' if each.reading.recorded_at else '?'}"
        for each in timeline(records, **options).readings
    )
