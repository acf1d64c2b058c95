"""Times pinnfleet beside JAX and PyTorch, and writes docs/performance.md."""

import argparse
import json
import os
import re
import shutil
from importlib.metadata import version
from pathlib import Path

from . import page
from .ours import Ours
from .workload import BENCH, STARTS, Workload


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/compare", description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda" if shutil.which("nvidia-smi") else "cpu")
    parser.add_argument("--core", type=int, help="with --device cpu, the core that all sides share [the last]")
    parser.add_argument("--rounds", type=int, default=3, help="how often the sides alternate [3]")
    parser.add_argument(
        "--sections",
        nargs="*",
        choices=["paper", "shapes", "scaling", "regimes", "table1", "agreement"],
        default=["paper", "shapes", "scaling", "regimes"],
        help="what to measure; with none, the page is only rewritten [paper shapes scaling regimes]",
    )
    parser.add_argument("--program", type=Path, default=BENCH.parent / "build" / "pinnfleet")
    parser.add_argument("--docs", type=Path, default=BENCH.parent / "docs")
    return parser.parse_args()


def processor() -> str:
    match = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return match[1] if match else os.uname().machine


def measure(options: argparse.Namespace) -> None:
    # JAX reads these as it is imported. It must leave the GPU's memory to both sides.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    if options.device == "cpu":
        os.environ["JAX_PLATFORMS"] = "cpu"
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0)) if options.core is None else options.core})
    import jax

    from . import gradients, sections

    if (jax.default_backend() == "cpu") != (options.device == "cpu"):
        raise SystemExit("JAX does not see the GPU")
    ours = Ours(options.program, options.device)
    for system in (*STARTS, "pendulum"):
        gradients.verify(ours, Workload(system))

    name = ours.train(Workload(), 1, 1)["device_name"]
    host = f"one core of {processor()}" if options.device == "cpu" else f"with {processor()}"
    path = options.docs / "measurements" / (re.sub(r"\W+", "-", name).lower() + ".json")
    tables = json.loads(path.read_text())["tables"] if path.exists() else {}
    machine = sections.Machine(ours, len(os.sched_getaffinity(0)), options.rounds)
    for section in options.sections:
        measured = sections.SECTIONS[section](machine)
        print(json.dumps(measured))
        tables |= measured
        description = f"{host}; JAX {version('jax')}, PyTorch {version('torch')}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"device": name, "machine": description, "tables": tables}, indent=1) + "\n")


def main() -> None:
    options = arguments()
    if options.sections:
        measure(options)
    page.write(options.docs)


main()
