"""This module waits for the SIM, and unlocks it without ever blocking it.

Three wrong PINs block a SIM, and a service that restarts would spend them in seconds. So an
attempt is written to the card before it is made, and stays there until it has succeeded.
"""

import hashlib
from pathlib import Path

from pydantic import SecretStr

from faster_device.files import sync_to_disk, write_atomically
from faster_device.hardware.modem.channel import AtChannel, ModemError

_READY_S = 20.0
_ALL_TRIES = 3
_NO_PIN = "switch the PIN off in a phone."


class SimCard:
    def __init__(self, pin: SecretStr | None, attempts_folder: Path) -> None:
        self._pin = pin
        self._folder = attempts_folder

    def await_ready(self, channel: AtChannel, number_command: str) -> None:
        has_entered_pin = False
        for _ in channel.poll(_READY_S):
            reply = channel.command("AT+CPIN?")
            if reply.is_ok and reply.find(r"\+CPIN: *READY"):
                return
            if reply.find(r"\+CPIN: *SIM PIN$"):
                if not has_entered_pin:
                    self._unlock(channel, number_command)
                has_entered_pin = True
            elif locked := reply.find(r"\+CPIN: *(.*(PIN|PUK).*)"):
                raise _locked(f"asks for its {locked[1]}", "Unblock it in a phone.", "SIM blocked")
        raise ModemError(
            f"The SIM is not ready: {reply.result}", "Insert or reseat it.", brief="No SIM"
        )

    def _unlock(self, channel: AtChannel, number_command: str) -> None:
        if self._pin is None:
            raise _locked("asks for its PIN", f"Set modem.sim_pin, or {_NO_PIN}", "SIM needs PIN")
        pin = self._pin.get_secret_value()
        number = channel.command(number_command).find(r'(?:\+I?CCID: *)?"?(89[0-9A-Fa-f]{16,20})')
        counted = channel.command("AT+SPIC").find(r"\+SPIC: *(\d+)")
        note = self._folder / f"sim-{number[1] if number else 'unknown'}.pin-attempt"
        attempt = hashlib.sha256(f"{note.name} {pin}".encode()).hexdigest()
        _check_may_try(attempt, note, int(counted[1]) if counted else None)
        write_atomically(note, attempt.encode(), mode=0o600)
        reply = channel.command(f'AT+CPIN="{pin}"')
        if reply.is_ok:
            note.unlink()
            sync_to_disk(self._folder)  # Back after a cut, it would pass for a failed try.
        # Any other error, such as a busy SIM, may have cost no try: the count will tell.
        elif reply.result.lower().endswith(("incorrect password", ": 16")):
            write_atomically(note, f"{attempt} wrong".encode(), mode=0o600)
        if not reply.is_ok:
            raise _wrong_pin()


def _check_may_try(attempt: str, note: Path, tries_left: int | None) -> None:
    last = note.read_text(errors="replace") if note.exists() else None
    if last is None:
        may_try = tries_left is None or tries_left >= _ALL_TRIES
    elif last.startswith(attempt):
        # With no outcome noted and no try spent, a power cut came between.
        if last != attempt or (tries_left or 0) < _ALL_TRIES:
            raise _wrong_pin()
        may_try = True
    else:  # A corrected PIN gets a try too, but never the SIM's last.
        may_try = (tries_left or 0) > 1
    if not may_try:
        raise _locked("has too few PIN tries left", f"To be safe, {_NO_PIN}", "PIN tries low")


def _wrong_pin() -> ModemError:
    remedy = f"It is not tried again. Correct modem.sim_pin, or {_NO_PIN}"
    return _locked("did not take the PIN", remedy, "Wrong SIM PIN")


def _locked(symptom: str, remedy: str, brief: str) -> ModemError:
    return ModemError(f"The SIM {symptom}", remedy, brief=brief)
