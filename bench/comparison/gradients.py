"""Checks that pinnfleet and the JAX peer compute the same gradient, before either is timed."""

import tempfile
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from peers import jax_peer
from safetensors.numpy import load_file

from .ours import Ours, settings
from .peers import JaxSetup
from .workload import C0, SPAN, Workload

TOLERANCE = 1e-4


def layers_of(folder: Path, prefix: str, work: Workload) -> jax_peer.Layers:
    state = load_file(folder / "state.safetensors")
    return [
        (
            jnp.asarray(state[f"{prefix}layers.{k}.weight"][0].T, float),
            jnp.asarray(state[f"{prefix}layers.{k}.bias"][0], float),
        )
        for k in range(work.depth + 1)
    ]


def flat(layers: jax_peer.Layers) -> np.ndarray:
    return np.concatenate([np.ravel(array) for layer in layers for array in layer])


def verify(ours: Ours, work: Workload) -> None:
    """Adam's first moment after one step on a grid is a tenth of the gradient. JAX's is taken in float64."""
    setup = JaxSetup(work, seeds=1, steps=1)
    start = ",".join(map(str, work.starts[2]))
    command = [*settings(work), "--x0", start, "--seeds", 1, "--sampler", "grid", "--penalty", "stability"]
    with tempfile.TemporaryDirectory() as scratch, jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
        ours.run([*command, "--steps", 0], Path(scratch, "start"))
        times = SPAN * jnp.arange(1, work.points + 1) / work.points
        gradient = jax.jit(
            jax.grad(lambda layers: jax_peer.loss(layers, times, jnp.asarray(C0 / 2), setup.arguments()))
        )
        expected = flat(gradient(layers_of(Path(scratch, "start"), "", work)))
        for evaluation in ("direct", "auto"):
            ours.run([*command, "--steps", 1, "--evaluation", evaluation], Path(scratch, evaluation))
            actual = 10 * flat(layers_of(Path(scratch, evaluation), "adam.m.", work))
            error = np.linalg.norm(actual - expected) / np.linalg.norm(expected)
            print(f"gradient of {work.system}, {evaluation}: off by {error:.1e}")
            if not error < TOLERANCE:
                raise SystemExit(f"the gradient differs from JAX's by more than {TOLERANCE}")
