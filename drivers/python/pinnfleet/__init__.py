"""Fleets of physics-informed neural networks for ordinary differential equations.

Each function does what the command of its name does, and takes its options as keywords, with `_` for `-`. Ctrl-C saves
the job before it raises KeyboardInterrupt; `out=..., resume=True` continues it. The manual is docs/python.md.
"""

import os
from collections.abc import Iterable

from . import _core
from ._convert import Columns, ModelLike, PathLike, csv_of, model_of, options_of
from ._core import DeviceError, InputError, Model, ToleranceError
from ._fleet import Fleet
from ._progress import Watcher
from ._results import Network, Results

__all__ = [
    "DeviceError",
    "Fleet",
    "InputError",
    "Model",
    "Network",
    "Results",
    "ToleranceError",
    "fit",
    "merge",
    "regimes",
    "solve",
    "study",
    "train",
]
__version__ = _core.version()


def _run(job: _core.Job, progress: bool) -> Results:
    with Watcher(progress) as watcher:
        job.run(watcher)
    return Results(job.folder)


def train(model: ModelLike, *, progress: bool = True, **options: object) -> Results:
    """Trains one network for each seed and each combination of listed settings, and judges each."""
    return _run(_core.Job.train(model_of(model), options_of(options)), progress)


def study(file: PathLike, *, progress: bool = True, **options: object) -> Results:
    """Trains the sweeps of a study file."""
    return _run(_core.Job.study(os.fspath(file), options_of(options)), progress)


def merge(shards: Iterable[PathLike], *, progress: bool = True, **options: object) -> Results:
    """Joins the folders that `shard="I/N"` left."""
    return _run(_core.Job.merge([os.fspath(shard) for shard in shards], options_of(options)), progress)


def regimes(model: ModelLike, *, progress: bool = True, **options: object) -> Results:
    """`regimes train`. The results' `predict` reads windows."""
    return _run(_core.Job.regimes(model_of(model), options_of(options)), progress)


def solve(model: ModelLike, *, progress: bool = True, **options: object) -> Results:
    """Solves a model to the tolerance `tol`, or raises ToleranceError."""
    return _run(_core.Job.solve(model_of(model), options_of(options)), progress)


def fit(model: ModelLike, data: PathLike | Columns, *, progress: bool = True, **options: object) -> Results:
    """Estimates parameters from a CSV file or from its columns. The results' table "estimates" holds them."""
    if isinstance(data, str | os.PathLike):
        return _run(_core.Job.fit(model_of(model), os.fspath(data), options_of(options)), progress)
    return _run(_core.Job.fit_text(model_of(model), csv_of(data), "data", options_of(options)), progress)
