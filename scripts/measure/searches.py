"""This compares the genetic search with a random one that may try as many different networks."""

import os
from itertools import product
from pathlib import Path

import numpy as np

from faster_device import evaluate
from faster_device.analysis.features.auto_settings import read_header
from faster_device.training import assessment
from faster_device.training.data.cache import ProfileCache
from faster_device.training.data.dataset import load_dataset
from faster_device.training.progress import no_progress
from faster_device.training.recipes import genetic
from faster_device.training.recipes.options import Options


def compare(learning, unseen, seed, options):
    """Each search gives its networks tried, best validation error and unseen share right."""
    cache_dir = Path(os.environ["FASTER_CACHE"])
    headers = [read_header(label.path) for label in learning]
    spectrum, paper = Options(recipe="paper", **options).settle(headers)
    dataset = load_dataset(
        learning, [spectrum, paper.settings], ProfileCache(cache_dir), no_progress
    )
    found = {}

    def run(name, search):
        def watched(ranges, errors, *rest):
            generations = search(ranges, errors, *rest)
            tried = list({genome for generation in generations for genome in generation})
            found[name] = [len(tried), min(errors(tried))]
            return generations

        rng = np.random.default_rng(seed)
        fitted = genetic.tune(dataset, paper.settings, lambda: None, dataset.examples, rng, watched)
        model = assessment.model_of(dataset, dataset.examples, fitted)
        found[name].append(evaluate(model, unseen, cache_dir=cache_dir).scores.accuracy)

    def at_random(ranges, errors, seed, on_generation):
        genomes = np.random.default_rng(seed).permutation(list(product(*ranges))).tolist()
        return [list(map(tuple, genomes[: found["genetic"][0]]))]

    run("genetic", genetic.evolve)
    run("random", at_random)
    return found
