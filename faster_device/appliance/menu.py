"""The menu: a pure function from a state and an event to the next state and an action.

NEXT moves, OK chooses, and holding NEXT goes home. Home opens on Measure, so measuring is one
press away. Nothing that discards work or stops the box happens without a second question.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto

from faster_device.appliance.records import Result, StoredRecording
from faster_device.appliance.signals import (
    Action,
    Analyse,
    Command,
    Event,
    Failed,
    Finished,
    Progress,
    RecordingsListed,
    Refreshed,
    ResultsListed,
    Signal,
    Status,
)
from faster_device.hardware.buttons import Press


class Page(Enum):
    HOME = auto()
    MEASURING = auto()
    ASK_CANCEL = auto()
    WORKING = auto()
    RESULT = auto()
    NOTICE = auto()
    RECORDINGS = auto()
    RESULTS = auto()
    STATUS = auto()
    ASK_SHUT_DOWN = auto()
    SHUTTING_DOWN = auto()


class Item(Enum):
    MEASURE = "Measure"
    ANALYSE = "Analyse stored"
    RESULTS = "Last results"
    STATUS = "Status"
    SHUT_DOWN = "Shut down"


ITEMS = tuple(Item)

_PAGES_THAT_TIME_OUT = {
    Page.HOME,
    Page.RECORDINGS,
    Page.RESULTS,
    Page.STATUS,
    Page.ASK_SHUT_DOWN,
    Page.SHUTTING_DOWN,
}


@dataclass(frozen=True)
class Menu:
    status: Status
    page: Page = Page.HOME
    cursor: int = 0
    """The place in a list, where one past the end is Back; or the turn of a page's screens."""
    progress: Progress | None = None
    result: Result | None = None
    notice: str = ""
    recordings: tuple[StoredRecording, ...] = ()
    results: tuple[Result, ...] = ()
    has_replaced_question: bool = False
    """The next press may be an answer to that question, and must not dismiss the result."""


Step = tuple[Menu, Action | None]


def advance(menu: Menu, event: Event) -> Step:
    match event:
        case Press():
            return _pressed(menu, event)
        case Status():
            menu = replace(menu, status=event)
        case Progress() if menu.page in (Page.MEASURING, Page.ASK_CANCEL):
            menu = replace(menu, progress=event)
        case Finished(result):
            was_asking = menu.page is Page.ASK_CANCEL
            menu = Menu(menu.status, Page.RESULT, result=result, has_replaced_question=was_asking)
        case Refreshed(result) if menu.result and menu.result.reading.id == result.reading.id:
            menu = replace(menu, result=result)
        case Failed(problem):
            menu = _notice(menu, problem)
        case RecordingsListed(recordings) if menu.page is Page.WORKING:
            listed = Menu(menu.status, Page.RECORDINGS, recordings=recordings)
            menu = listed if recordings else _notice(menu, "No recordings")
        case ResultsListed(results) if menu.page is Page.WORKING:
            listed = Menu(menu.status, Page.RESULTS, results=results)
            menu = listed if results else _notice(menu, "No results yet")
        case Signal.CANCELLED:
            menu = _notice(menu, "Cancelled")
        case Signal.IDLE if menu.page is Page.ASK_CANCEL:
            menu = replace(menu, page=Page.MEASURING)
        case Signal.IDLE if menu.page in _PAGES_THAT_TIME_OUT:
            menu = Menu(menu.status)
        case Signal.IDLE:
            menu = replace(menu, has_replaced_question=False)
    return menu, None


def _pressed(menu: Menu, press: Press) -> Step:
    home = Menu(menu.status)
    match menu.page, press:
        case (Page.WORKING | Page.SHUTTING_DOWN, _):
            return menu, None
        # Cancelling takes both buttons, so that pressing one over and over cancels nothing.
        case (Page.MEASURING, Press.NEXT):
            return replace(menu, page=Page.ASK_CANCEL), None
        case (Page.ASK_CANCEL, Press.OK):
            return Menu(menu.status, Page.WORKING), Command.CANCEL
        case (Page.ASK_CANCEL, Press.NEXT):
            return replace(menu, page=Page.MEASURING), None
        case (Page.MEASURING | Page.ASK_CANCEL, _):
            return menu, None
        case (Page.RESULT, Press.OK) if menu.has_replaced_question:
            return replace(menu, has_replaced_question=False), None
        case (Page.ASK_SHUT_DOWN, Press.OK):
            return Menu(menu.status, Page.SHUTTING_DOWN), Command.POWER_OFF
        case (Page.ASK_SHUT_DOWN | Page.NOTICE, _) | (_, Press.HOLD_NEXT):
            return home, None
        case (_, Press.NEXT):
            return _moved(menu), None
        case (Page.HOME, _):
            return _chosen(menu, ITEMS[menu.cursor])
        case (Page.RECORDINGS, _) if menu.cursor < len(menu.recordings):
            return Menu(menu.status, Page.WORKING), Analyse(menu.recordings[menu.cursor])
        case (Page.RESULTS, _) if menu.cursor < len(menu.results):
            return Menu(menu.status, Page.RESULT, result=menu.results[menu.cursor]), None
    return home, None


def _moved(menu: Menu) -> Menu:
    places = {
        Page.HOME: len(ITEMS),
        Page.RECORDINGS: len(menu.recordings) + 1,
        Page.RESULTS: len(menu.results) + 1,
    }.get(menu.page)
    return replace(menu, cursor=(menu.cursor + 1) % places if places else menu.cursor + 1)


def _chosen(menu: Menu, item: Item) -> Step:
    status = menu.status
    match item:
        case Item.MEASURE:
            return Menu(status, Page.MEASURING), Command.MEASURE
        case Item.ANALYSE if status.model_problem:
            return _notice(menu, status.model_problem), None
        case Item.ANALYSE:
            return Menu(status, Page.WORKING), Command.LIST_RECORDINGS
        case Item.RESULTS:
            return Menu(status, Page.WORKING), Command.LIST_RESULTS
        case Item.STATUS:
            return Menu(status, Page.STATUS), None
        case Item.SHUT_DOWN:
            return Menu(status, Page.ASK_SHUT_DOWN), None


def _notice(menu: Menu, text: str) -> Menu:
    return Menu(menu.status, Page.NOTICE, notice=text)
