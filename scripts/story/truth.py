"""What is really so in the plant. Every expectation comes from here, and none from the product."""

from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import soundfile

from faster_device.simulator.parts.capture import Sound
from faster_device.simulator.sound.mill import Mill

ZONE = ZoneInfo("Europe/Podgorica")
FIRST_DAY = date(2027, 1, 4)
RECORDING_S = 4
DAY = timedelta(days=1)
CLOCK_ERROR = timedelta(minutes=7)
"""A clock set by hand goes in steps of five minutes."""
INTERVAL_DAYS = {"Mills": 2, "Fans": 14, "Pumps": 14}
HEADLINES = {1: "1 Healthy", 2: "2 Early wear", 3: "3 Worn", 4: "4 Service now"}

# The paper's plates pass to the next state on about days 14, 28 and 49 of 60.
_LIFE_SHARES = (0, 14 / 60, 28 / 60, 49 / 60, 1)
_WEARS = (1, 1.5, 2.5, 3.5, 4)
_LIFE_DAYS = (54, 63)
_RATE_HZ = 12_000


def moment(day, hour):
    return datetime.combine(FIRST_DAY + day * DAY, time(hour), ZONE)


@dataclass
class Machine:
    id: str
    name: str
    asset_tag: str
    route: str
    speed: float = 1.0
    """A fan or pump sounds like the simulated mill, played this much faster."""
    lives_days: list = field(default_factory=list)
    """How long each set of a mill's plates will last."""
    replacements: list = field(default_factory=list)
    outages: list = field(default_factory=list)
    sounds_like: float | None = None
    """A wear that it sounds as if it had, because of a fault or for a passing reason."""
    model: str | None = None
    """It is None, "baseline" or "trained"."""
    has_model_on_server: bool = False

    @property
    def is_mill(self):
        return self.route == "Mills"

    def is_out(self, now):
        return any(start <= now < end for start, end in self.outages)

    def age_days(self, now):
        since = max(each for each in self.replacements if each <= now)
        idle = (max(min(end, now) - max(start, since), timedelta()) for start, end in self.outages)
        return (now.timestamp() - since.timestamp() - sum(e.total_seconds() for e in idle)) / 86400

    def life_days(self, now):
        return self.lives_days[sum(each <= now for each in self.replacements) - 1]

    def share_of_life(self, now):
        return self.age_days(now) / self.life_days(now)

    def wear(self, now):
        return (
            float(np.interp(self.share_of_life(now), _LIFE_SHARES, _WEARS)) if self.is_mill else 1
        )

    def state_4_at(self, now):
        return now + (_LIFE_SHARES[3] - self.share_of_life(now)) * self.life_days(now) * DAY


@dataclass
class Visit:
    """One reading, as the operator would note it down."""

    machine: Machine
    at: datetime
    box: str
    headline: str
    model: str | None
    is_usual: bool
    """False if the sound was not that of this machine's true wear."""
    counts: bool = True


class Truth:
    def __init__(self, seed, mills, fans, pumps):
        self._rng = rng = np.random.default_rng(seed)
        self.machines, self.visits = {}, []
        for letter in "ABCDEFGH"[:mills]:
            mill = self._add(f"Mill {letter}", "HFC", "Mills")
            mill.lives_days = rng.integers(*_LIFE_DAYS, size=5).tolist()
            mill.replacements = [moment(-int(rng.integers(1, 5)), 7)]
        for kind, system, count in (("Fan", "HNC", fans), ("Pump", "LAC", pumps)):
            for number in range(1, count + 1):
                machine = self._add(f"{kind} {number:02}", system, f"{kind}s")
                machine.speed = 1.3 + 0.17 * (number % 5) + rng.uniform(0, 0.05)

    def on(self, route):
        return [each for each in self.machines.values() if each.route == route]

    def visits_to(self, machine):
        return [each for each in self.visits if each.machine is machine and each.counts]

    def sound_of(self, machine, now, scratch):
        wear, day = machine.sounds_like or machine.wear(now), int(self._rng.integers(2**31))
        if machine.is_mill:
            return Sound(wear, day)
        samples = Mill(wear, day).sound((RECORDING_S + 1) * machine.speed, _RATE_HZ)
        soundfile.write(path := scratch / "sound.wav", samples, round(_RATE_HZ * machine.speed))
        return Sound(recording=path)

    def spreadsheet(self):
        """As the plant keeps it: a title, semicolons, Windows-1252, and no ids."""
        lines = ["Rotating machines – unit 1", "", "Name;Asset tag;Time zone;Interval;Route"]  # noqa: RUF001
        lines += [
            f"{each.name};{each.asset_tag};Podgorica;{INTERVAL_DAYS[each.route]} days;{each.route}"
            for each in self.machines.values()
        ]
        return "\r\n".join(lines).encode("cp1252")

    def _add(self, name, system, route):
        id_, tag = name.lower().replace(" ", "-"), f"10{system}{len(self.machines) + 10}"
        self.machines[id_] = Machine(id_, name, tag, route)
        return self.machines[id_]
