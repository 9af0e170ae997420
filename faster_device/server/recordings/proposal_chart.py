"""This chart shows a machine's labels and proposals between its services."""

from collections.abc import Sequence
from datetime import tzinfo
from functools import partial
from html import escape

from faster_device.records.cycles import cycles, outages
from faster_device.records.types import ServiceEntry
from faster_device.server.recordings.proposals import ProposedLabel
from faster_device.training.reporting import charts
from faster_device.web.charts import (
    NO_STATE,
    STATE_AXIS,
    Figure,
    colour_of,
    shaded,
    time_on_axis,
    upright,
)


def proposal_chart(
    proposed: Sequence[ProposedLabel], entries: Sequence[ServiceEntry], zone: tzinfo
) -> Figure | None:
    """Each dated recording is drawn at its state, or at its proposed one."""
    local = partial(time_on_axis, zone=zone)
    points = [
        (when, each.proposal.state if is_proposed else each.recording.state, is_proposed, each)
        for each in proposed
        if (when := each.recording.recorded_at)
        for is_proposed in [each.is_change and each.is_advised]
    ]
    if not points:
        return None
    trace = {
        "x": [local(when) for when, *_ in points],
        "y": [state or NO_STATE for _, state, *_ in points],
        "text": [escape(each.recording.name, quote=False) for *_, each in points],
        "mode": "markers",
        "marker": {
            "size": 9,
            "color": [colour_of(state) for _, state, *_ in points],
            "symbol": ["circle-open" if is_open else "circle" for *_, is_open, _ in points],
        },
        "hovertemplate": "%{text}<extra></extra>",
    }
    figure = charts.figure([trace], {"type": "date"}, STATE_AXIS)
    times = [each.recording.recorded_at for each in proposed]
    times += [entry.happened_at for entry in entries]
    last = max(when for when in times if when)
    dashed = {"color": charts.LINE_COLOURS[0], "width": 2, "dash": "dash"}
    figure["layout"]["shapes"] = [
        *(upright(local(cycle.start), dashed) for cycle in cycles(entries) if cycle.start),
        *(
            shaded(local(out.start), local(out.end or last))
            for out in outages(entries)
            if out.start
        ),
    ]
    return figure
