"""A dashboard on a clock of the test's own, with boxes that send to it and staff who use it."""

import csv
import html
import io
import re
from dataclasses import replace
from datetime import timedelta

from faster_device.formats.wire import protocol
from faster_device.formats.wire.messages import Heartbeat
from faster_device.records.machine_list import Machine
from faster_device.records.reading import Mark, Outcome, State, Verdict, new_id
from faster_device.records.types import Correction, ServiceEntry, Work
from faster_device.server.accounts.users import Role
from faster_device.server.alarms import alarms
from tests.support.fakes import NOON, a_reading
from tests.support.servers import RunningDashboard

CUT_SHORT = frozenset([Mark.CUT_SHORT])
NONCE = "nonce-nonce1"


def verdict_of(heard):
    """From a wear, an outcome's name or a verdict."""
    if isinstance(heard, Verdict):
        return heard
    if isinstance(heard, str):
        return Verdict(Outcome(heard), deviation=1.2 if heard == "unfamiliar" else None)
    return Verdict(Outcome.OK, State(round(heard)), wear=float(heard), confidence=0.9)


def text_of(response):
    body = response.text.partition("<main>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", body)).split())


class Browser:
    """Flask's test client, posting forms with their CSRF token."""

    def __init__(self, app, session=None):
        self.client = app.test_client()
        if session:
            with self.client.session_transaction() as stored:
                stored["pass"] = session
        self.get = self.client.get

    def post(self, path, *, follow=True, token_from="/login", **fields):
        token = re.search(r'name="csrf_token" value="([^"]+)', self.get(token_from).text)[1]
        return self.client.post(path, data={"csrf_token": token, **fields}, follow_redirects=follow)

    def sees(self, path):
        response = self.get(path)
        assert response.status_code == 200
        return text_of(response)

    def table(self, path):
        return list(csv.DictReader(io.StringIO(self.get(path).data.decode("utf-8-sig"))))


class Works(RunningDashboard):
    def __init__(self, place, stack, **urls):
        self.now, self.place = NOON, place
        super().__init__(place, stack, lambda: self.now, **urls)
        self.keys = {"box-1": self.key, "box-2": self.add_device("box-2")}
        self._counter = 0

    def wait(self, **span):
        self.now += timedelta(**span)

    def staff(self, role="technician"):
        """Signed in now, as a user named for the role."""
        if role not in [user.name for user in self.accounts.users()]:
            self.accounts.invite(role, Role(role), self.admin)
        return Browser(self.app, self.accounts.start_session(role))

    def list_machine(self, id_="mill-a", **facts):
        self.plant.edit(lambda plant: plant.with_machine(Machine(id=id_, **facts)), self.admin)

    def line(self, message):
        return protocol.write_message(message, message.device, self.keys[message.device], NONCE)

    def request(self, query):
        return self.app.test_client().get(f"/ingest?{query}")

    def send(self, message):
        answer = self.request(self.line(message))
        assert answer.headers["Cache-Control"] == "no-store"
        return protocol.read_answer(answer.data, self.keys[message.device], NONCE).disposition

    def measure(self, *heard, every=timedelta(hours=1), **changes):
        """Readings in turn, each reviewed before the next. Gives the last."""
        for each in heard:
            self.now += every
            usual = {"recorded_at": self.now, "verdict": verdict_of(each)}
            self.send(reading := a_reading(**usual | changes))
            self.watch.catch_up()
        return reading

    def analyse_again(self, reading, heard, **changes):
        self._counter += 1
        again = replace(reading, id=new_id(), counter=10 + self._counter, verdict=verdict_of(heard))
        self.send(again := replace(again, **changes))
        return again

    def log(self, work=Work.PARTS_REPLACED, **changes):
        self.wait(minutes=1)
        entry = ServiceEntry(new_id(), "mill-a", self.now, work, device="box-1")
        self.send(entry := replace(entry, **changes))
        return entry

    def correct(self, target, moved_to=None, device="box-1"):
        self._counter += 1
        return self.send(Correction(new_id(), device, target.id, self._counter, moved_to))

    def beat(self, **changes):
        self.send(beat := replace(Heartbeat(new_id(), "box-1", "1.0", 60, 9000, 0), **changes))
        self.watch.catch_up()
        return beat

    def readings(self, machine):
        """As they were sent."""
        return [replace(each, received_at=None) for each in super().readings(machine)]

    def alarms(self):
        """Oldest first."""
        self.watch.catch_up()
        with self.database.reading() as connection:
            return alarms.fetch(connection)[::-1]

    def machine(self, id_="mill-a"):
        """As the API gives it."""
        headers = {"Authorization": f"Bearer {self.accounts.add_token(new_id(), self.admin)}"}
        return self.app.test_client().get(f"/api/v1/machines/{id_}", headers=headers).json

    def resolve(self, finding="as_reported", action="nothing", **fields):
        staff, path = self.staff(), f"/alarms/{self.alarms()[-1].id}"
        staff.post(f"{path}/acknowledge")
        return staff.post(f"{path}/resolve", finding=finding, action=action, **fields)
