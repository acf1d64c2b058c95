"""Times the C, C++ and Python interfaces against the command line, and evaluation against JAX.

python bench/embedding.py [--build build] [--device cpu|cuda] [--rounds 5]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
from safetensors.numpy import load_file

MILLION = 1_000_000
SPAN = 10.0


def output_of(*command: str | Path, **environment: str) -> str:
    return subprocess.run(command, env=os.environ | environment, check=True, capture_output=True, text=True).stdout


def time_training(build: Path, scratch: Path, rounds: int) -> None:
    options = {"seeds": 8, "steps": 5000, "device": "cpu"}
    pairs = [f"{name}={value}" for name, value in options.items()]
    script = f"import sys, pinnfleet; pinnfleet.train('van-der-pol', out=sys.argv[1], **{options})"

    def through(way: str) -> Callable[[Path], str]:
        return lambda out: output_of(build / "bench_embedding", way, *pairs, f"out={out}")

    ways: dict[str, Callable[[Path], str]] = {
        "command line": lambda out: output_of(
            build / "pinnfleet", "train", "van-der-pol", *(f"--{pair}" for pair in pairs), "--out", out
        ),
        "C": through("c"),
        "C++": through("cpp"),
        "C++, 500 steps a call": through("steps"),
        "Python": lambda out: output_of(sys.executable, "-c", script, out, PYTHONPATH=str(build / "python")),
    }
    seconds: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(rounds):
        for name, train in ways.items():
            out = Path(tempfile.mkdtemp(dir=scratch))
            train(out)
            seconds[name].append(sum(work["seconds"] for work in json.loads((out / "job.json").read_text())["work"]))
            if (out / "runs.csv").read_text() != next(scratch.glob("*/runs.csv")).read_text():
                sys.exit(f"{name} gave other results")
    for name, times in seconds.items():
        ratio = min(seconds["command line"]) / min(times)
        print(
            f"training, {name}: {min(times):.3f} to {max(times):.3f} s; at best {ratio:.3f} of the command line's speed"
        )


def time_jax(folder: Path) -> tuple[float, float]:
    tensors = {name: jnp.asarray(tensor[0]) for name, tensor in load_file(folder / "state.safetensors").items()}

    @jax.jit
    def states(times: jax.Array) -> jax.Array:
        sites = values = times[:, None] / SPAN
        for layer in range(5):
            values = jnp.dot(values, tensors[f"layers.{layer}.weight"].T, precision="highest")
            values += tensors[f"layers.{layer}.bias"]
            values = jax.nn.swish(values) if layer < 4 else values
        return 0.5 + jnp.tanh(sites) * values

    times = jnp.arange(MILLION, dtype=jnp.float32) * (SPAN / MILLION)
    middle = float(states(times)[MILLION // 2, 0])
    seconds = []
    for _ in range(11):
        start = time.perf_counter()
        states(times).block_until_ready()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), middle


def time_evaluation(build: Path, folder: Path, device: str) -> None:
    options = ["--seeds=1", "--steps=200", "--x0=0.5", f"--t-end={SPAN}", "--device=cpu", f"--out={folder}"]
    output_of(build / "pinnfleet", "train", "pitchfork", *options)
    ways = ["point", "million" if device == "cpu" else "gpu"]
    (point, first), (million, second) = (
        map(float, output_of(build / "bench_embedding", way, folder).split()) for way in ways
    )
    with jax.default_device(jax.devices(device)[0]):
        peer, expected = time_jax(folder)
    if max(abs(first - expected), abs(second - expected)) > 1e-5:
        sys.exit(f"the states {first} and {second} differ from JAX's {expected}")
    print(f"one time through C, on the host: {point * 1e6:.2f} µs")
    print(
        f"a million times on {device}: {million * 1e3:.2f} ms; JAX {peer * 1e3:.2f} ms; "
        f"{peer / million:.1f} times as fast"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="of the evaluation")
    parser.add_argument("--rounds", type=int, default=5, help="of the training; 0 leaves it out")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.rounds > 0:
            time_training(arguments.build.absolute(), Path(scratch), arguments.rounds)
        time_evaluation(arguments.build.absolute(), Path(scratch, "network"), arguments.device)


if __name__ == "__main__":
    main()
