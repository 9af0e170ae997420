"""Screens: pure functions from the menu's state to two lines of 16 characters."""

from datetime import datetime, tzinfo

from faster_device.appliance.menu import ITEMS, Item, Menu, Page
from faster_device.appliance.records import Delivery, Result
from faster_device.appliance.signals import Progress, Status
from faster_device.hardware.display import COLUMNS, Frame
from faster_device.reading import Mark, Outcome

STOPPED: Frame = ("FASTER stopped", "")

_BACK: Frame = ("End of list", "> Back")
_YES_OR_NO = "NEXT:no   OK:yes"
_BAR_FLOOR_DBFS = -80
_LEVEL_WARNINGS = {Outcome.SILENT: "No sound!", Outcome.CLIPPED: "Too loud!"}
_OUTCOME_LINES = {
    Outcome.SILENT: "Silent:check mic",
    Outcome.CLIPPED: "Clipped:too loud",
    Outcome.NO_MODEL: "Saved, no model",
}
_DELIVERY_WORDS = {Delivery.SENT: "Sent", Delivery.SENDING: "Sending"}
_WHY_NOT_SENT = {
    Delivery.WAITING: "Will retry:",
    Delivery.REFUSED: "Gave up sending:",
}


def render(menu: Menu, zone: tzinfo | None = None) -> Frame:
    """Times are shown in `zone`, or in the system's."""
    match menu.page:
        case Page.HOME:
            return _home(menu.status, ITEMS[menu.cursor])
        case Page.MEASURING:
            return _measuring(menu.status, menu.progress)
        case Page.ASK_CANCEL:
            return "Stop measuring?", _YES_OR_NO
        case Page.WORKING:
            return "Please wait...", ""
        case Page.RESULT if menu.result:
            screens = _result_screens(menu.result, zone)
            return screens[menu.cursor % len(screens)]
        case Page.NOTICE:
            return menu.notice, "Press OK"
        case Page.RECORDINGS if menu.cursor < len(menu.recordings):
            recording = menu.recordings[menu.cursor]
            when = _spread(_when(recording.recorded_at, zone), _tag(recording.marks))
            return f"Analyse #{recording.counter}"[:COLUMNS], when
        case Page.RESULTS if menu.cursor < len(menu.results):
            result = menu.results[menu.cursor]
            reading = result.reading
            return _headline(result), _spread(_when(reading.recorded_at, zone), _tag(reading.marks))
        case Page.STATUS:
            screens = _status_screens(menu.status, zone)
            return screens[menu.cursor % len(screens)]
        case Page.ASK_SHUT_DOWN:
            return "Shut down?", _YES_OR_NO
        case Page.SHUTTING_DOWN:
            return "Shutting down", "Power off in 20s"
    return _BACK


def _home(status: Status, item: Item) -> Frame:
    if status.model_problem:
        return status.model_problem, f"> {'Record only' if item is Item.MEASURE else item.value}"
    unsent = f"{min(status.unsent, 99)} unsent" if status.unsent else ""
    return _spread(status.machine, unsent), f"> {item.value}"


def _measuring(status: Status, progress: Progress | None) -> Frame:
    verb = "Recording" if status.model_problem else "Measuring"
    if progress is None:
        return verb, "NEXT: cancel"
    minutes, seconds = divmod(progress.remaining_s, 60)
    cells = round(COLUMNS * (1 - progress.level_dbfs / _BAR_FLOOR_DBFS))
    bar = ("#" * min(max(cells, 1), COLUMNS)).ljust(COLUMNS, ".")
    warning = progress.fault and _LEVEL_WARNINGS.get(progress.fault)
    return _spread(verb, f"{minutes}:{seconds:02}"), warning or bar


def _result_screens(result: Result, zone: tzinfo | None) -> list[Frame]:
    reading, verdict = result.reading, result.reading.verdict
    confidence = "" if verdict.confidence is None else f"{verdict.confidence:.0%} "
    delivery = _DELIVERY_WORDS.get(result.delivery, "Not sent")
    screens = [
        (_headline(result), _spread(confidence + delivery, _tag(reading.marks))),
        (reading.machine[:COLUMNS], _when(reading.recorded_at, zone)),
    ]
    if verdict.wear is not None:
        screens.append((f"Wear {verdict.wear:.1f} of 4", f"Confidence {confidence.strip()}"))
    if Mark.CUT_SHORT in reading.marks:
        screens.append(("Cut short", result.measuring_problem or ""))
    if result.delivery is Delivery.NOWHERE:
        screens.append(("Not sent:", "Nowhere to send"))
    elif result.delivery in _WHY_NOT_SENT:
        screens.append((_WHY_NOT_SENT[result.delivery], result.sending_problem or ""))
    return screens


def _status_screens(status: Status, zone: tzinfo | None) -> list[Frame]:
    return [
        ("Machine", status.machine[:COLUMNS]),
        ("Model", status.model_id or status.model_problem or ""),
        ("Waiting to send", "No destination" if status.unsent is None else str(status.unsent)),
        ("Card has room", f"for {min(status.recordings_that_fit, 99999)} more"),
        ("Last signal", "Unknown" if status.signal_dbm is None else f"{status.signal_dbm} dBm"),
        ("Clock", _when(status.now, zone)),
        (status.device[:COLUMNS], f"Version {status.version}"[:COLUMNS]),
    ]


def _headline(result: Result) -> str:
    verdict = result.reading.verdict
    if verdict.outcome is Outcome.ERROR and result.measuring_problem:
        return result.measuring_problem
    return _OUTCOME_LINES.get(verdict.outcome, verdict.headline)


def _when(time: datetime | None, zone: tzinfo | None) -> str:
    return time.astimezone(zone).strftime("%d %b %H:%M") if time else "Time unknown"


def _tag(marks: frozenset[Mark]) -> str:
    return "SIM" if Mark.SIMULATED in marks else "CUT" if Mark.CUT_SHORT in marks else ""


def _spread(left: str, right: str) -> str:
    """One text at each end of a line. The left one gives way."""
    room = COLUMNS - len(right) - 1 if right else COLUMNS
    return f"{left[:room]:<{room}} {right}".rstrip()
