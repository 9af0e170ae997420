"""These are the optional facts about a machine that analysis can use. None is part of a model."""

from faster_device.records.validation import StrictModel


class Mechanics(StrictModel):
    """A machine's speed and parts say at which frequencies its faults would show."""

    rpm: float | None = None
    """It is the nameplate speed, which may be 4% off."""
    bearing_orders: tuple[float, float, float] | None = None
    """They are the catalogue's BPFO, BPFI and BSF, as multiples of shaft speed."""
    blades: int | None = None
    teeth: int | None = None
    mains_hz: float | None = None


class SeverityLimits(StrictModel):
    """A limit is a rise over the healthy sound, and None leaves the default."""

    watch_db: float | None = None
    warning_db: float | None = None
    danger_db: float | None = None
