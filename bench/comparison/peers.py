"""Times the peers. JAX's programs are compiled once, off the clock, and can then be timed again and again."""

import argparse
import json
import subprocess
import sys
import time
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from peers import jax_peer

from .workload import BENCH, C0, SPAN, Workload

jax_peer.SYSTEMS["pendulum"] = jax_peer.System(
    2,
    1,
    lambda x, v: (v, jnp.sin(x) - jnp.tanh(v) * jnp.exp(-(x**2) / 8)),
    lambda x, v: (
        0.0,
        1.0,
        jnp.cos(x) + x / 4 * jnp.tanh(v) * jnp.exp(-(x**2) / 8),
        (jnp.tanh(v) ** 2 - 1) * jnp.exp(-(x**2) / 8),
    ),
)


@dataclass(frozen=True)
class JaxSetup:
    work: Workload
    seeds: int
    steps: int
    nodes: int = 0
    products: str = "highest"
    penalised: bool = True

    def arguments(self) -> argparse.Namespace:
        work = self.work
        protocol = {"t_end": SPAN, "c0": C0 if self.penalised else 0.0, "eps": 0.01, "gamma": 0.5}
        shape = {"depth": work.depth, "width": work.width, "points": work.points, "time_scale": work.time_scale}
        return argparse.Namespace(
            system=work.system, x0=work.starts[2], steps=self.steps, nodes=self.nodes, **protocol, **shape
        )


class JaxProgram:
    """The program that the peer's own `main` builds. Its speed does not depend on the state of training."""

    def __init__(self, setup: JaxSetup) -> None:
        self.setup = setup
        arguments = setup.arguments()
        with jax.default_matmul_precision(setup.products), jax.enable_x64(setup.work.precision == "f64"):
            self.keys = jax.random.split(jax.random.key(0), setup.seeds)
            self.program = jax.jit(jax.vmap(lambda key: jax_peer.train(key, arguments))).lower(self.keys).compile()

    def rate(self) -> float:
        with jax.enable_x64(self.setup.work.precision == "f64"):
            started = time.perf_counter()
            jax.block_until_ready(self.program(self.keys))
            return self.setup.seeds * self.setup.steps / (time.perf_counter() - started)


def torch_rate(device: str) -> float:
    command = [sys.executable, str(BENCH / "peers" / "torch_peer.py"), "--device", device]
    return float(json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["steps_per_second"])
