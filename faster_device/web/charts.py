"""Plotly figures are plain data. web/static/charts.js draws them."""

from typing import Any

from faster_device.reading import State

Figure = dict[str, Any]

STATE_COLOURS = {
    State.HEALTHY: "#1a7f4b",
    State.EARLY_WEAR: "#c99a06",
    State.WORN: "#e0701a",
    State.SERVICE_NOW: "#b81e2a",
}
