"""This driven box has a dashboard at the far end of its modem."""

from faster_device.formats.settings.schema import make_settings
from faster_device.records.reading import Reading
from faster_device.records.types import Correction, ServiceEntry
from faster_device.simulator.driven_box import DrivenBox
from faster_device.simulator.parts.capture import Sound

DURATION_S = 6


class Box(DrivenBox):
    def __init__(self, card, clock, far_end, *, is_blank=False, has_ntp=True, **settings):
        usual = {
            "machines": [{"id": "mill-a"}, {"id": "mill-b"}, {"id": "fan-1"}],
            "microphone": {"duration_s": DURATION_S},
            "modem": {"apn": "internet"},
            "dashboard": far_end.settings,
        }
        made = None if is_blank else make_settings(usual | settings)
        super().__init__(card, clock, made, has_ntp=has_ntp, fetch=far_end)
        self.far_end, self.world = far_end, self.bench.modem.surroundings
        self.bench.sound = Sound(day=800)

    def load(self, model, machine="mill-a"):
        (self.card / "models").mkdir(exist_ok=True)
        model.model_copy(update={"machine": machine}).save(self.model_path(machine))

    def model_path(self, machine="mill-a"):
        return self.card / "models" / f"{machine}.json"

    def measure(self, wear=1, **sound):
        self.bench.sound = Sound(wear, self.bench.sound.day, **sound)
        return self.press("hold", "ok")

    def screens(self):
        """Go once round the page that is showing."""
        frames = [self.frame]
        while (frame := self.press("next")) != frames[0]:
            frames.append(frame)
        return frames

    def top_lines(self):
        """The home screen shows these lines in turn."""
        self.press("hold")
        lines = []
        while (line := self.frame[0]) not in lines:
            lines.append(line)
            self.clock.sleep(2)
            self.press()
        return lines

    @property
    def store(self):
        return self.parts.jobs.box.store

    def records(self):
        return self.parts.jobs.box.records()

    def timeline(self, machine="mill-a"):
        return self.parts.jobs.box.timeline(machine)

    @property
    def files(self):
        return sorted(self.card.glob("recordings/**/*.wav"), key=lambda path: path.name)

    @property
    def readings(self):
        return self._sent(Reading)

    @property
    def entries(self):
        return self._sent(ServiceEntry)

    @property
    def corrections(self):
        return self._sent(Correction)

    def _sent(self, kind):
        return [each for each in self.far_end.stored.values() if isinstance(each, kind)]
