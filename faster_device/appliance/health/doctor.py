"""The doctor gives a finding and a remedy for each part of the box. It touches no hardware."""

from collections.abc import Mapping

from faster_device.appliance.panel.reports import Check
from faster_device.appliance.sending.link_status import Health, LinkStatus
from faster_device.errors import FasterError
from faster_device.formats.settings.schema import Settings
from faster_device.formats.settings.success_rules import check_success_rules
from faster_device.formats.wire.messages import Fault
from faster_device.hardware.network import NetworkError
from faster_device.records.times import TimeSource

EXPORT_RECORDINGS = "Export the recordings to a stick."
JOIN_A_NETWORK = "Plug in Ethernet, or set the Wi-Fi in Raspberry Pi Imager."
STRONGER_SUPPLY = "Charge the bank, or use a stronger supply."
FREE_THE_BUTTON = "Free it, or check its wires."

_PARTS = {
    Fault.SETTINGS: ("Settings", "Bad settings", "Import sound settings from a stick."),
    Fault.MICROPHONE: ("Microphone", "Not working", "Plug it in again, then measure."),
    Fault.DISPLAY: ("LCD", "No answer", "Check its four wires, and that I2C is on."),
    Fault.BUTTON: ("Buttons", "One is stuck", FREE_THE_BUTTON),
    Fault.UNDER_VOLTAGE: ("Power", "Voltage too low", STRONGER_SUPPLY),
    Fault.CARD_NEARLY_FULL: ("Card", "Nearly full", EXPORT_RECORDINGS),
    Fault.STORE_SET_ASIDE: ("Store", "Was damaged", "Back the box up and replace its card."),
    Fault.MODEL: ("Models", "One is unusable", "Import it again from a stick."),
}
_SOURCES = {
    TimeSource.HAND: "hand",
    TimeSource.MODEM: "modem",
    TimeSource.DASHBOARD: "dashboard",
    TimeSource.NTP: "NTP",
}
_SEE_LOG = "The log has the cause and remedy: journalctl -u faster"


def failed(part: str, error: FasterError) -> Check:
    return Check(part, False, "", str(error))


def checks_in_service(settings: Settings, status: LinkStatus, health: Health) -> list[Check]:
    """From what the service has noticed in its work."""
    findings = {
        Fault.SETTINGS: settings.device[:16],
        Fault.CARD_NEARLY_FULL: f"{health.free_mb / 1000:.1f} GB free",
    }
    parts = [_part(fault, health, findings) for fault in _PARTS]
    return [*parts, _network(settings, status), _sending(settings, status), _clock(status)]


def _network(settings: Settings, status: LinkStatus) -> Check:
    if status.modem_fault:
        return Check("Network", False, status.modem_fault, _SEE_LOG)
    if settings.network == "system" and status.address is None:
        return Check("Network", False, "Not connected", JOIN_A_NETWORK)
    if status.problem == NetworkError.brief:
        return Check("Network", False, "No signal", "Check the antenna, or move the box.")
    if status.unsent is None:
        return Check("Network", True, "Not used")
    signal = "" if status.signal_dbm is None else f"Signal {status.signal_dbm} dBm."
    return Check("Network", True, status.network, signal)


def _part(fault: Fault, health: Health, findings: Mapping[Fault, str]) -> Check:
    part, brief, remedy = _PARTS[fault]
    if fault in health.faults:
        return Check(part, False, brief, f"{remedy} {_SEE_LOG}")
    return Check(part, True, findings.get(fault, "No fault seen"))


def _sending(settings: Settings, status: LinkStatus) -> Check:
    if settings.dashboard and not settings.device_key:
        return Check("Sending", False, "No key", "Import this box's settings with a new key.")
    try:
        check_success_rules(settings)
    except FasterError as error:
        return Check("Sending", False, error.brief, str(error))
    if status.problem:
        return Check("Sending", False, status.problem, f"{status.unsent} unsent. {_SEE_LOG}")
    if status.refused:
        remedy = "Send a test to offer them again, and run one release on box and dashboard."
        return Check("Sending", False, f"{status.refused} refused", remedy)
    return Check("Sending", True, "Nowhere" if status.unsent is None else f"{status.unsent} unsent")


def _clock(status: LinkStatus) -> Check:
    if status.time_source is None:
        remedy = "Before switching off, reach a network or choose This box, Set the clock."
        return Check("Clock", False, "Time unknown", remedy)
    return Check("Clock", True, f"Set by {_SOURCES[status.time_source]}")
