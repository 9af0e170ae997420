"""Plotly figures as plain data. web/static/charts.js draws them."""

from collections.abc import Sequence
from html import escape
from typing import Any

from faster_device.reading import Mark, Reading, State

Figure = dict[str, Any]

STATE_COLOURS = {
    State.HEALTHY: "#1a7f4b",
    State.EARLY_WEAR: "#b08900",
    State.WORN: "#d9600b",
    State.SERVICE_NOW: "#c0202c",
}

_GREY = "#6b7480"
_GRID = "#e4e7eb"
_NO_STATE = 0


def state_over_time(readings: Sequence[Reading]) -> Figure:
    """The paper's Figure 11. A reading without a state breaks the line and has its own row."""
    dated = sorted(
        ((reading.recorded_at, reading) for reading in readings if reading.recorded_at),
        key=lambda pair: pair[0],
    )
    times = [f"{time:%Y-%m-%d %H:%M:%S}" for time, _ in dated]
    states = [reading.verdict.state for _, reading in dated]
    line = {
        "x": times,
        "y": states,
        "mode": "lines",
        "line": {"shape": "hv", "color": "#b6bdc6", "width": 2},
        "hoverinfo": "skip",
    }
    points = {
        "x": times,
        "y": [state or _NO_STATE for state in states],
        "mode": "markers",
        "marker": {
            "size": 9,
            "color": [STATE_COLOURS[state] if state else _GREY for state in states],
            "symbol": ["diamond" if reading.marks else "circle" for _, reading in dated],
        },
        "text": [_describe(reading) for _, reading in dated],
        "hovertemplate": "%{text}<br>%{x|%d %b %Y %H:%M} UTC<extra></extra>",
    }
    layout = {
        "showlegend": False,
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "font": {"family": "system-ui, sans-serif"},
        "xaxis": {"type": "date", "tickangle": 0, "automargin": True, "gridcolor": _GRID},
        "yaxis": {
            "tickvals": [_NO_STATE, *State],
            "ticktext": ["No state ", *(f"{state.value} {state.words} " for state in State)],
            "range": [-0.4, 4.4],
            "fixedrange": True,
            "zeroline": False,
            "automargin": True,
            "gridcolor": _GRID,
        },
    }
    return {"data": [line, points], "layout": layout}


def _describe(reading: Reading) -> str:
    marks = (mark.words for mark in Mark if mark in reading.marks)
    return escape(", ".join([reading.verdict.headline, *marks]))  # Plotly renders tags.
