"""Training a workspace, and keeping each model with what is known of it."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from faster_device.analysis.judging.model import Model
from faster_device.errors import FasterError, ModelError, StorageError
from faster_device.files import make_directory, write_atomically
from faster_device.formats.tables.labels import labelled
from faster_device.records.reading import State
from faster_device.studio import comparison, labelling, service
from faster_device.studio.jobs import Account, Cancelled, Job
from faster_device.studio.store import Shelf
from faster_device.studio.workspace import Run, Workspace
from faster_device.training.recipes.options import Options
from faster_device.training.reporting import wording
from faster_device.training.reporting.fitness import Fitness, fitness_of
from faster_device.training.results import Training
from faster_device.training.trainer import train


def train_workspace(shelf: Shelf, options: Options, job: Job) -> None:
    workspace = shelf.load()
    rows = labelling.rows_of(shelf, workspace)
    training = train(
        labelled(rows),
        **options.model_dump(exclude={"machine"}),
        machine=shelf.machine.id,
        simulated=any(each.is_simulated and each.tags.state for each in workspace.usable),
        cache_dir=shelf.cache_dir,
        progress=job.progress,
    )
    training = replace(training, notes=list(map(shelf.without_folders, training.notes)))
    with shelf.editing() as workspace:
        facts = {"origin": "studio", "options": options, "labels_hash": labelling.hash_of(rows)}
        run = _keep(shelf, workspace, training.model, facts)
        content = _trainings().dump_json(training, round_trip=True)
        write_atomically(shelf.run_file(run.number, "training.json"), content)
    job.run = run.number
    if (old := workspace.in_use) and workspace.runs[old].model_id != run.model_id:
        try:
            compare(shelf, run.number, old, job)
        except Cancelled:
            job.lines.append("The model was made, but not compared with the one in use.")
        except FasterError as error:
            job.problems.append(f"It could not be compared with the model in use: {error}")


def compare(shelf: Shelf, number: int, other: int, job: Job) -> None:
    workspace, job.run = shelf.load(), number
    new, old = (
        comparison.Contender(run.title, shelf.model(run.number), _stored_training(shelf, run))
        for run in (workspace.runs[number], workspace.runs[other])
    )
    labels = labelled(labelling.rows_of(shelf, workspace))
    result = comparison.compare(new, old, other, labels, shelf.cache_dir, job.progress)
    write_atomically(shelf.run_file(number, "comparison.json"), result.model_dump_json().encode())


def training_of(shelf: Shelf, run: Run) -> Training | None:
    """Give what training told of a model that was made here, with its summary worded afresh.

    The stored summary may come from an earlier release, and knows nothing of the service log.
    """
    training = _stored_training(shelf, run)
    if training is None:
        return None
    headline, *rest = wording.summary(training.model, training.held_out)
    if State.SERVICE_NOW not in training.model.states and (
        cause := service.why_no_state_4(shelf.load())
    ):
        headline = f"{headline} {cause}"
    return replace(training, summary=[headline, *rest])


def fitness_of_run(shelf: Shelf, run: Run) -> Fitness:
    training = _stored_training(shelf, run)
    return fitness_of(shelf.model(run.number), training.held_out if training else ())


def comparison_of(shelf: Shelf, run: Run) -> comparison.Comparison | None:
    try:
        content = shelf.run_file(run.number, "comparison.json").read_bytes()
        return comparison.Comparison.model_validate_json(content)
    except (OSError, ValueError):
        return None  # One press makes it again.


def adopt_from_file(shelf: Shelf, model: Model, name: str) -> Run:
    _check_machine(shelf, model, name)
    with shelf.editing() as workspace:
        facts = {"origin": "file", "source": name}
        return _known(workspace, model) or _keep(shelf, workspace, model, facts)


def adopt_from_box(shelf: Shelf, model: Model, box: str, account: Account) -> None:
    """What a box measures with is the model in use, unless a person has since chosen another."""
    _check_machine(shelf, model, f"The model from {box}")
    with shelf.editing() as workspace:
        current = workspace.runs.get(workspace.in_use or 0)
        known = _known(workspace, model)
        if known and current:
            return
        run = known or _keep(shelf, workspace, model, {"origin": "box", "source": box})
        line = f"{shelf.machine.title}: {box} measures with {run.title.lower()}"
        if not current or (current.origin == "box" and current.created_at < run.created_at):
            workspace.in_use = run.number
            account.lines.append(f"{line}, which is now the one in use.")
        else:
            account.problems.append(
                f"{line}, but {current.title.lower()} is in use here, and goes on the next stick. "
                "Choose between them on the Models page."
            )


def _check_machine(shelf: Shelf, model: Model, name: str) -> None:
    if model.machine not in (None, shelf.machine.id):
        raise ModelError(
            f"{name} is for the machine {model.machine}, not {shelf.machine.id}",
            "Add it to that machine.",
        )


def _known(workspace: Workspace, model: Model) -> Run | None:
    id_ = model.id
    return next((run for run in reversed(workspace.runs.values()) if run.model_id == id_), None)


def _keep(shelf: Shelf, workspace: Workspace, model: Model, facts: dict[str, Any]) -> Run:
    number = max(workspace.runs, default=0) + 1
    path = shelf.run_file(number, "model.json")
    make_directory(path.parent)
    write_atomically(path, model.to_bytes())
    run = Run(number=number, model_id=model.id, created_at=model.created_at, **facts)
    workspace.runs[number] = run
    return run


def _stored_training(shelf: Shelf, run: Run) -> Training | None:
    if run.origin != "studio":
        return None
    return shelf.read_run_file(run.number, "training.json", _read_training)


def _read_training(path: Path) -> Training:
    try:
        return _trainings().validate_json(path.read_bytes())
    except (OSError, ValueError):
        raise StorageError(f"{path} is missing or damaged", "Train again.") from None


@cache
def _trainings() -> TypeAdapter[Training]:
    return TypeAdapter(Training)
