"""The monitor gathers the facts for the box's screens, and its faults for the heartbeat."""

import logging
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.metadata import version

from faster_device.appliance.card.box import Box
from faster_device.appliance.card.sound_files import NEARLY_FULL_RECORDINGS
from faster_device.appliance.measuring.measurer import recording_bytes
from faster_device.appliance.measuring.rounds import MachineRound, Schedule
from faster_device.appliance.panel import pages
from faster_device.appliance.panel.signals import BoxStatus, Post, Refreshed, Tested
from faster_device.appliance.parcels import Delivery
from faster_device.appliance.sending.link_status import Health, LinkStatus, ReportFile
from faster_device.errors import FasterError
from faster_device.formats.settings.success_rules import WEAK_RULE, weak_templates
from faster_device.formats.wire.messages import Fault

WEAK_POWER_SHOWN_S = 600
"""A sag lasts a moment, and nobody may be looking."""


log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Senses:
    """Through these the parts tell of themselves. Each answers at once."""

    microphone_problem: Callable[[], str | None]
    is_display_failing: Callable[[], bool]
    stuck_buttons: Callable[[], list[str]]
    is_under_voltage: Callable[[], bool]
    link: Callable[[], LinkStatus]


class Monitor:
    def __init__(self, box: Box, rounds: MachineRound, schedule: Schedule, senses: Senses) -> None:
        self.shown_reading_id: str | None = None
        self.is_testing = False
        self.has_set_store_aside = False
        self._box = box
        self._rounds = rounds
        self._schedule = schedule
        self._senses = senses
        self._version = version("faster-device")
        self._has_weak_rule = bool(weak_templates(box.settings.running))
        self._weak_power_until_s = -math.inf
        self._last_fault = self._warning = ""
        self._lock = threading.Lock()
        self._file = ReportFile(box.settings.running.data_dir)
        self._seen: tuple[LinkStatus, Health] | None = None
        self.status = BoxStatus(box.device, self._version, rounds.machines[0], rounds.machines)

    def keep_watch(self, post: Post) -> None:
        """This reports, and tells `faster doctor` too. Its one thread may wait on the card."""
        self.report(post)
        if self._seen:
            self._file.write(*self._seen)

    def report(self, post: Post) -> None:
        """Any thread may report. The lock keeps an older status from following a newer one."""
        with self._lock:
            try:
                self._box.clock.consult_host()
                link, faults = self._senses.link(), self.faults()
                health = self._health(faults)
                self.status, self._seen = self._status(link, faults, health), (link, health)
                if reading_id := self.shown_reading_id:
                    post(Refreshed(self._box.store.result(reading_id)))
                if self.is_testing and link.test not in (None, Delivery.SENDING):
                    self.is_testing = False
                    post(Tested(pages.tested(link.test, link.test_problem)))
            except (FasterError, OSError) as error:
                if str(error) != self._last_fault:
                    self._last_fault, self._warning = str(error), log_fault(error)
                self.status = replace(
                    self.status,
                    warnings=(self._warning,),
                    due_in_s=None,
                    needs_restart=self._box.database.is_damaged,
                )
            post(self.status)

    def health(self) -> Health:
        return self._health(self.faults())

    def faults(self) -> dict[Fault, str]:
        """Each fault comes with its words for the LCD, and the most urgent is first."""
        box, senses = self._box, self._senses
        if senses.is_under_voltage():
            self._weak_power_until_s = box.clock.monotonic() + WEAK_POWER_SHOWN_S
        machines = filter(None, (self._rounds.machine, self._schedule.machine))
        model_problems = (box.models.current(machine).problem for machine in machines)
        stuck = senses.stuck_buttons()
        found = {
            Fault.UNDER_VOLTAGE: box.clock.monotonic() < self._weak_power_until_s
            and "Power is weak",
            Fault.MICROPHONE: senses.microphone_problem(),
            Fault.BUTTON: bool(stuck) and f"{'+'.join(stuck)} is stuck",
            Fault.MODEL: next(filter(None, model_problems), None),
            Fault.CARD_NEARLY_FULL: self._room() < NEARLY_FULL_RECORDINGS and "Card low: export",
            Fault.STORE_SET_ASIDE: self.has_set_store_aside and "Store rebuilt",
            Fault.SETTINGS: self._settings_problem(),
            Fault.DISPLAY: senses.is_display_failing() and "LCD not found",
        }
        return {fault: words for fault, words in found.items() if words}

    def _health(self, faults: dict[Fault, str]) -> Health:
        free_mb = self._box.card.free_bytes() // 1_000_000
        return Health(free_mb, frozenset(faults), self._schedule.interval_s)

    def _settings_problem(self) -> str | None:
        if self._box.settings.is_bad:
            return "Bad settings"
        return WEAK_RULE if self._has_weak_rule else None

    def _room(self) -> int:
        return self._box.card.room(recording_bytes(self._box.settings.microphone))

    def _status(self, link: LinkStatus, faults: dict[Fault, str], health: Health) -> BoxStatus:
        box, rounds, schedule = self._box, self._rounds, self._schedule
        machine, just_left = rounds.machine, rounds.machine_just_left
        shown = filter(None, (machine, just_left))
        loaded = box.models.current(machine)
        return BoxStatus(
            device=box.device,
            version=self._version,
            machine=machine,
            machines=rounds.machines,
            routes=rounds.routes,
            route_step=rounds.step,
            model_id=loaded.model_id,
            model_problem=loaded.problem,
            machine_just_left=just_left,
            out_of_service=frozenset(filter(box.logbook.is_out_of_service, shown)),
            scheduled_machine=schedule.machine,
            is_schedule_paused=schedule.is_paused,
            due_in_s=schedule.due_in_s(),
            unsent=link.unsent,
            free_mb=health.free_mb,
            recordings_that_fit=self._room(),
            network=link.network,
            signal_dbm=link.signal_dbm,
            sending_problem=link.problem,
            address=link.address,
            now=box.clock.utc_now(),
            zone=box.settings.running.zone,
            warnings=(*faults.values(), *filter(None, [link.modem_fault])),
            needs_restart=box.settings.needs_restart or box.database.is_damaged,
        )


def log_fault(error: Exception) -> str:
    """Log a fault and give its words for the LCD. Only a bug of ours gets a traceback."""
    if isinstance(error, FasterError):
        log.error("%s", error)
        return error.brief
    log.error("Unexpected fault", exc_info=error)
    return "Internal fault"
