"""These tasks train a machine's model, and compare two."""

from dataclasses import replace
from typing import Any

from faster_device.errors import FasterError
from faster_device.formats.tables.labels import labelled
from faster_device.server.jobs.job import Job, JobCancelled
from faster_device.server.models import comparison, registry
from faster_device.server.recordings.places import without_folders
from faster_device.server.recordings.proposals import hash_of, training_rows
from faster_device.training.recipes.options import Options
from faster_device.training.trainer import train


def train_model(job: Job, machine_id: str, options: dict[str, Any]) -> None:
    catalogue, chosen = job.catalogue(machine_id), Options.model_validate(options)
    rows = training_rows(catalogue)
    training = train(
        labelled(rows),
        **chosen.model_dump(exclude={"machine"}),
        machine=machine_id,
        simulated=any(each.is_simulated and each.state for each in catalogue.usable),
        cache_dir=catalogue.cache_dir,
        progress=job.progress,
    )
    notes = [without_folders(note, job.server.folder) for note in training.notes]
    training = replace(training, notes=notes)
    with job.server.database.writing() as connection:
        number = registry.add_trained(
            connection, machine_id, training, chosen, hash_of(rows), job.by
        )
        old = registry.in_use(registry.models_of(connection, machine_id))
    job.report.model_number = number
    if old and old.model_id != training.model.id:
        try:
            compare_models(job, machine_id, number, old.number)
        except JobCancelled:
            job.report.lines.append("The model was made, but not compared with the one in use.")
        except FasterError as error:
            job.report.problems.append(f"It could not be compared with the model in use: {error}")


def compare_models(job: Job, machine_id: str, number: int, other: int) -> None:
    catalogue, job.report.model_number = job.catalogue(machine_id), number
    with job.server.database.reading() as connection:
        stored = registry.models_of(connection, machine_id)
        new, old = (
            comparison.Contender(each.title, each.model, each.training)
            for each in (stored[number], stored[other])
        )
    labels = labelled(training_rows(catalogue))
    found = comparison.compare(new, old, other, labels, catalogue.cache_dir, job.progress)
    with job.server.database.writing() as connection:
        registry.save_comparison(connection, machine_id, number, found)
