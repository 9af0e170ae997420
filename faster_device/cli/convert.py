from pathlib import Path

import click

from faster_device.analysis.judging.model import load_model
from faster_device.training.matlab.config_file import read_mat, write_mat


@click.command("convert")
@click.argument("source", metavar="IN", type=click.Path(path_type=Path))
@click.argument("target", metavar="OUT", type=click.Path(path_type=Path))
def command(source: Path, target: Path) -> None:
    """Convert a model of the paper's recipe to FASTER_config.mat, or back.

    The name that ends in .mat decides the direction. A .mat that was edited, or that holds only
    the paper's variables, becomes an untested model.

    \b
    faster convert mill-a.json FASTER_config.mat
    faster convert FASTER_config.mat mill-a.json
    """
    from_mat, to_mat = (path.suffix.lower() == ".mat" for path in (source, target))
    if from_mat == to_mat:
        raise click.UsageError("One of IN and OUT, and only one, should end in .mat.")
    if from_mat:
        model = read_mat(source)
        model.save(target)
    else:
        model = load_model(source)
        write_mat(model, target)
    click.echo(f"Wrote model {model.id} to {target}.")
    for caveat in model.caveats:
        click.echo(caveat, err=True)
