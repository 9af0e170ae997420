import json
from functools import partial
from pathlib import Path

import click

from faster_device.analysis.batch import in_parallel
from faster_device.analysis.judging.analyser import classify
from faster_device.analysis.judging.model import load_model
from faster_device.records.reading import Outcome, Verdict

_JSON_KEYS = ("outcome", "state", "condition", "wear", "confidence", "deviation", "message")


@click.command("classify")
@click.argument("model", type=click.Path(path_type=Path, readable=False))
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
def command(model: Path, files: tuple[str, ...], as_json: bool) -> None:
    """Give a verdict for each FILE, in order.

    Exits with 1 if the model or a file could not be read, whatever the verdicts.

    \b
    faster classify mill-a.json today/*.wav
    """
    verdicts = in_parallel(partial(classify, load_model(model)), files)
    has_error = False
    for file, verdict in zip(files, verdicts, strict=True):
        fields = {"file": file} | {key: getattr(verdict, key) for key in _JSON_KEYS}
        click.echo(json.dumps(fields) if as_json else line(file, verdict))
        has_error |= verdict.outcome is Outcome.ERROR
    raise SystemExit(int(has_error))


def line(file: str | Path, verdict: Verdict) -> str:
    text = f"{click.format_filename(file)}: {verdict.headline}"
    details = [
        form.format(value)
        for form, value in [
            ("{}", verdict.condition),
            ("wear {:.2f}", verdict.wear),
            ("confidence {:.0%}", verdict.confidence),
            ("deviation {:.2f}", verdict.deviation),
        ]
        if value is not None
    ]
    if details:
        text += f" ({', '.join(details)})"
    return f"{text}. {verdict.message}" if verdict.message else text
