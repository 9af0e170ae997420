"""A simulated modem reaches these servers without sockets."""

from urllib.parse import parse_qsl, urlsplit

from faster_device.formats.wire import protocol
from faster_device.formats.wire.messages import Heartbeat
from faster_device.formats.wire.protocol import Answer, Disposition, Inventory


class Ingest:
    """This is the dashboard's side of the protocol."""

    KEY = "ab" * 32

    def __init__(self, clock):
        self.now = clock.utc
        self.settings = {"url": "http://dashboard.example", "key": self.KEY}
        self.stored, self.heartbeats, self.refused_ids = {}, [], set()
        self.duplicates, self.tells_inventory = 0, True

    def __call__(self, url):
        request = protocol.read_request(urlsplit(url).query)
        if not request.is_signed_with(self.KEY):
            return 403, b"Unknown device or wrong signature."
        is_told = request.kind == "heartbeat" and self.tells_inventory
        inventory = self.inventory(request.device) if is_told else None
        answer = Answer(self.take(request), int(self.now().timestamp()), inventory)
        status = 422 if answer.disposition is Disposition.REFUSED else 200
        return status, protocol.write_answer(answer, self.KEY, request.nonce).encode()

    def inventory(self, device):
        return Inventory.of(
            id_ for id_, each in self.stored.items() if not each or each.device == device
        )

    def take(self, request):
        message = protocol.read_message(request, self.now())
        if message.id in self.refused_ids:
            return Disposition.REFUSED
        if message.id in self.stored:
            self.duplicates += 1
            return Disposition.DUPLICATE
        if isinstance(message, Heartbeat):
            self.heartbeats.append(message)
        else:
            self.stored[message.id] = message
        return Disposition.STORED


class ThingSpeakChannel:
    """It has the hosted service's rules: a key, one write per 15 s, and each timestamp once."""

    KEY = "WRITEKEY12345678"

    def __init__(self, clock):
        self.clock = clock
        self.entries = []
        self.zeros = 0
        self.last_write_s = -1e9

    def __call__(self, url):
        parts = urlsplit(url)
        fields = dict(parse_qsl(parts.query))
        if parts.path != "/update" or " " in url or fields.pop("api_key", None) != self.KEY:
            return 400, b"0"
        taken = {entry.get("created_at") for entry in self.entries} - {None}
        if self.clock() - self.last_write_s < 15 or fields.get("created_at") in taken:
            self.zeros += 1
            return 200, b"0"
        self.last_write_s = self.clock()
        self.entries.append(fields)
        return 200, str(len(self.entries)).encode()
