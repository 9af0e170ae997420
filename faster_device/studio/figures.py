"""The one chart that only the studio draws."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from html import escape

from faster_device.formats.cycles import cycles, outages
from faster_device.formats.messages import ServiceEntry
from faster_device.studio.service import Suggestion
from faster_device.training import charts
from faster_device.web.charts import Figure


def timeline(
    suggestions: Sequence[Suggestion], entries: Sequence[ServiceEntry], zone: tzinfo
) -> Figure | None:
    """Each dated recording at its state, or at its proposed one, between the services."""

    def local(when: datetime) -> str:
        return f"{when.astimezone(zone):%Y-%m-%d %H:%M}"

    points = [
        (when, each.proposal.state if is_proposed else each.recording.tags.state, is_proposed, each)
        for each in suggestions
        if (when := each.recording.tags.recorded_at)
        for is_proposed in [each.is_change and each.is_advised]
    ]
    if not points:
        return None
    trace = {
        "x": [local(when) for when, *_ in points],
        "y": [state or charts.NO_STATE for _, state, *_ in points],
        "text": [escape(each.recording.name, quote=False) for *_, each in points],
        "mode": "markers",
        "marker": {
            "size": 9,
            "color": [charts.colour_of(state) for _, state, *_ in points],
            "symbol": ["circle-open" if is_open else "circle" for *_, is_open, _ in points],
        },
        "hovertemplate": "%{text}<extra></extra>",
    }
    figure = charts.figure([trace], {"type": "date"}, charts.STATE_AXIS)
    whole_height = {"yref": "paper", "y0": 0, "y1": 1}
    times = [each.recording.tags.recorded_at for each in suggestions]
    times += [entry.happened_at for entry in entries]
    last = max(when for when in times if when)
    figure["layout"]["shapes"] = [
        whole_height
        | {"type": "line", "x0": local(cycle.start), "x1": local(cycle.start)}
        | {"line": {"color": charts.LINE_COLOURS[0], "width": 2, "dash": "dash"}}
        for cycle in cycles(entries)
        if cycle.start
    ] + [
        whole_height
        | {"type": "rect", "x0": local(each.start), "x1": local(each.end or last)}
        | {"fillcolor": charts.GREY, "opacity": 0.15, "line": {"width": 0}}
        for each in outages(entries)
        if each.start
    ]
    return figure
