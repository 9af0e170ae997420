"""Emptying the outbox through the modem, one request at a time, with back-off."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from faster_device.appliance.clock import BoxClock, TimeSource
from faster_device.appliance.destinations import Destination
from faster_device.appliance.outbox import Outbox
from faster_device.appliance.records import Delivery, Parcel, Receipt
from faster_device.hardware.modem.channel import ModemError
from faster_device.hardware.modem.sim868 import RequestError, Sim868

FIRST_RETRY_S = 20.0
LONGEST_RETRY_S = 900.0

log = logging.getLogger(__name__)


@dataclass
class _Lane:
    destination: Destination
    spaced_until_s: float = -float("inf")
    retry_at_s: float = -float("inf")
    retry_wait_s: float = FIRST_RETRY_S

    @property
    def due_at_s(self) -> float:
        return max(self.spaced_until_s, self.retry_at_s)


class Sender:
    """Each call may wait minutes for the modem, so it has a thread to itself."""

    def __init__(
        self, outbox: Outbox, destinations: Sequence[Destination], modem: Sim868, clock: BoxClock
    ) -> None:
        self._outbox = outbox
        self._lanes = [_Lane(destination) for destination in destinations]
        self._modem = modem
        self._clock = clock
        self._unsettled: tuple[Parcel, str, Receipt] | None = None
        for gone in outbox.pending_destinations() - {each.name for each in destinations}:
            outbox.hold(gone, "Destination gone")
        for destination in destinations:
            if destination.wants_history:
                outbox.queue_all_for(destination.name)

    def warm_up(self) -> None:
        """Ask the network for the time at start, so that recordings are dated from the first."""
        if self._lanes and self._clock.utc_now() is None and self.wait_s() is None:
            try:
                self._register()
            except ModemError as error:
                log.warning("%s", error)

    def retry_now(self) -> None:
        """An operator who has just measured is watching, and may have moved into signal."""
        for lane in self._lanes:
            lane.retry_at_s, lane.retry_wait_s = -float("inf"), FIRST_RETRY_S

    def wait_s(self) -> float | None:
        """How long until a request is due. None if the outbox is empty."""
        lane = self._next_lane()
        return None if lane is None else max(0.0, lane.due_at_s - self._clock.monotonic())

    def send_next(self) -> None:
        self._settle()
        if (lane := self._next_lane()) is None:
            return
        try:
            self._register()
            self._modem.open_data_link()
            self._deliver(lane)
        except ModemError as error:
            log.warning("Not sent to %s: %s", lane.destination.name, error)
            for held in [lane] if isinstance(error, RequestError) else self._lanes:
                self._outbox.hold(held.destination.name, error.brief)
                self._back_off(held)
        finally:
            lane.spaced_until_s = self._clock.monotonic() + lane.destination.spacing_s

    def close(self) -> None:
        self._modem.close()

    def _next_lane(self) -> _Lane | None:
        pending = self._outbox.pending_destinations()
        busy = (lane for lane in self._lanes if lane.destination.name in pending)
        return min(busy, key=lambda lane: lane.due_at_s, default=None)

    def _register(self) -> None:
        self._modem.register()
        if self._clock.utc_now() is None and (time := self._modem.network_time()):
            self._clock.learn(time.timestamp(), TimeSource.MODEM)

    def _deliver(self, lane: _Lane) -> None:
        name = lane.destination.name
        # Fetched after connecting, which may have dated the reading and has certainly aged it.
        if (parcel := self._outbox.next_for(name)) is None:
            return
        attempt = lane.destination.prepare(parcel)
        receipt = attempt.read_response(self._modem.get(attempt.url))
        self._unsettled = (parcel, name, receipt)
        if receipt.server_time_s is not None:
            self._clock.learn(receipt.server_time_s, TimeSource.DASHBOARD)
        self._settle()
        log.info("Reading %s to %s: %s", parcel.reading.id, name, receipt.problem or "sent")
        if receipt.status is Delivery.WAITING:
            self._outbox.hold(name, receipt.problem or "")
            self._back_off(lane)
        else:
            lane.retry_wait_s = FIRST_RETRY_S

    def _settle(self) -> None:
        """An answer is kept until the card takes it, so a failing card cannot cause repeats."""
        if self._unsettled:
            self._outbox.settle(*self._unsettled)
            self._unsettled = None

    def _back_off(self, lane: _Lane) -> None:
        lane.retry_at_s = self._clock.monotonic() + lane.retry_wait_s
        lane.retry_wait_s = min(2 * lane.retry_wait_s, LONGEST_RETRY_S)
