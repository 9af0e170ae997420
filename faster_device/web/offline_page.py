"""An offline page is one HTML file that holds its own style and scripts."""

from importlib.resources import files
from typing import Any

from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader


def offline_page(templates: BaseLoader, name: str, /, **values: Any) -> bytes:
    """The template also gets `style` and `scripts`. The values are globals, for macros to use."""
    environment = Environment(
        loader=ChoiceLoader([templates, PackageLoader("faster_device.web")]),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= values
    static = files("faster_device.web") / "static"
    scripts = files("plotly") / "package_data" / "plotly.min.js", static / "charts.js"
    page = environment.get_template(name).render(
        style=(static / "site.css").read_text("utf-8"),
        scripts=[script.read_text("utf-8") for script in scripts],
    )
    return page.encode(errors="replace")  # A file's name need not be valid Unicode.
