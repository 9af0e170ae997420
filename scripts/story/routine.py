"""The plant's ordinary days: rounds, plate changes, and the alarms that come before them."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from at_the_box import NEW_BASELINE, Box
from at_the_dashboard import Staff
from at_the_training import Engineer
from checks import check, same, shows
from truth import HEADLINES, INTERVAL_DAYS, Truth, moment

from faster_device.server.parts import Server
from faster_device.simulator.fake_time import FakeClock

FIRST_WEEK_DAYS = 5
"""Every machine is measured on each of these, and from then on at its interval."""


@dataclass
class Plant:
    truth: Truth
    clock: FakeClock
    box_1: Box
    """It has a modem, and walks the mills and the fans."""
    box_2: Box
    """It walks the pumps, in a cellar with no signal."""
    stick: Path
    server: Server
    engineer: Engineer
    technician: Staff
    first_admin_link: str
    day: int = -1
    keys: list = field(default_factory=list)
    model_ids: dict = field(default_factory=lambda: defaultdict(list))
    alarms: list = field(default_factory=list)
    """The title of every alarm that there was cause for."""
    open_alarms: set = field(default_factory=set)
    corrected: list = field(default_factory=list)
    """The visits that staff voided or reassigned."""
    misheard: list = field(default_factory=list)
    """The visits behind the false alarm."""
    stand_in_days: set = field(default_factory=set)
    """Days on which box-2 walks the mills in place of box-1."""
    _paperwork: dict = field(default_factory=lambda: defaultdict(list))

    @property
    def now(self):
        return self.clock.utc()

    def wait_until(self, day, hour):
        check((left := moment(day, hour) - self.now) >= timedelta(), "the story ran late")
        self.clock.sleep(max(0, left.total_seconds()))

    def live_until(self, last_day):
        """It stops at noon of that day."""
        while self.day < last_day:
            self.day += 1
            self.wait_until(self.day, 7)
            self._change_plates()
            self.wait_until(self.day, 8)
            self._walk_routes()
            self.wait_until(self.day, 12)

    def carry_stick_from_box_2(self):
        shows(self.box_2.with_stick(self.stick, "Export"), "Exported", "Safe to remove")
        return self.technician.import_stick(self.stick, self.box_2)

    def mishear(self, mill):
        """With its feeder blocked for one round, a mill crunches no coal, like a worn one."""
        mill.sounds_like = 4
        self.live_until(self.day + 1)
        while not self._is_due("Mills"):
            self.live_until(self.day + 1)
        mill.sounds_like = None
        misheard = self.truth.visits_to(mill)[-2:]
        same([visit.headline for visit in misheard], [HEADLINES[4]] * 2)
        return misheard

    def expect_alarm(self, title, comment):
        self.alarms.append(title)
        self.open_alarms.add(title)
        self.check_alarms()
        self.technician.acknowledge(title, comment)

    def expect_passing_alarm(self, visit):
        """A mistaken reading that warns has an alarm, until it is put right."""
        if visit.alarm:
            self.alarms.append(visit.alarm)
            same(self.technician.open_alarms(), sorted({*self.open_alarms, visit.alarm}))

    def resolve(self, title, *answers):
        self.technician.resolve(title, *answers)
        self.open_alarms.remove(title)

    def check_alarms(self):
        same(self.technician.open_alarms(), sorted(self.open_alarms))

    def _is_due(self, route):
        since_first_week = self.day - (FIRST_WEEK_DAYS - 1)
        return since_first_week <= 0 or since_first_week % INTERVAL_DAYS[route] == 0

    def _walk_routes(self):
        walker = self.box_2 if self.day in self.stand_in_days else self.box_1
        walks = [(walker, "Mills"), (self.box_1, "Fans"), (self.box_2, "Pumps")]
        due = [(box, route) for box, route in walks if self._is_due(route)]
        for box, route in due:
            box.walk(route)
        if self.day >= FIRST_WEEK_DAYS and any(box is self.box_2 for box, _ in due):
            shows(self.carry_stick_from_box_2(), "Imported")
        self._see_to_worn_mills()

    def _see_to_worn_mills(self):
        raised = [
            mill
            for mill in self.truth.on("Mills")
            if (last := self.truth.visits_to(mill)[-2:])[0].at > moment(self.day, 0)
            and last[0].headline == HEADLINES[4]
            and f"Service now: {mill.name}" not in self.open_alarms
        ]
        self.open_alarms |= {f"Service now: {mill.name}" for mill in raised}
        for mill in raised:
            wear = mill.wear(self.now)
            check(mill.sounds_like or wear >= 3, f"{mill.id} alarmed at a wear of {wear:.1f}")
            self.expect_alarm(f"Service now: {mill.name}", f"Work order {len(self.alarms) + 100}")

    def _change_plates(self):
        for mill, days_ago in self._paperwork.pop(self.day, []):
            self._log_on_box(mill, f"{days_ago} days ago")
        for mill in self.truth.on("Mills"):
            if mill.age_days(self.now) > mill.life_days(self.now) - 0.5:
                mill.replacements.append(moment(self.day, 7))
                self._log_plate_change(mill)

    def _log_plate_change(self, mill):
        """Crews differ: late on the box, only at the desk, in both places, or on the box."""
        habit = mill.id if len(mill.replacements) == 2 else None
        if habit == "mill-a":
            self._paperwork[self.day + 2].append((mill, 2))
        elif habit != "mill-b":
            self._log_on_box(mill, "Today")
        if habit in ("mill-b", "mill-c"):
            self.technician.log_replacement(mill, self.now)
        if (alarm := f"Service now: {mill.name}") in self.open_alarms:
            self.resolve(alarm, "As reported", "Wear parts replaced", f"New plates, day {self.day}")
        else:
            check(mill.model is None, f"{mill.id} wore out with no alarm")

    def _log_on_box(self, mill, when):
        self.box_1.log(mill, "Parts replaced", f"> {when}", "Worn out")
        same(self.box_1.press("ok")[0], NEW_BASELINE)
        self.box_1.press("next")
