"""Runs the pinnfleet program."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .workload import C0, SPAN, Workload

Summary = dict[str, Any]


@dataclass(frozen=True)
class Ours:
    program: Path
    device: str

    def run(self, arguments: Sequence[object], out: Path | None = None) -> Summary:
        with tempfile.TemporaryDirectory() as scratch:
            command = [self.program, *arguments, "--device", self.device, "--json", "--out", out or f"{scratch}/out"]
            done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(f"pinnfleet failed: {done.stderr}")
        summary: Summary = json.loads(done.stdout)
        return summary

    def train(self, work: Workload, runs: int, steps: int, *options: object, mixed: bool = True) -> Summary:
        """Half of the runs are penalised if `mixed`, else all. Fleets of ten runs and more cover five starts."""
        starts = work.starts if runs >= 2 * len(work.starts) else work.starts[2:3]
        penalties = ["none", "stability"] if mixed and runs > 1 else ["stability"]
        arguments = [*settings(work), "--steps", steps, "--penalty", ",".join(penalties), "--keep", "none"]
        for start in starts:
            arguments += ["--x0", ",".join(map(str, start))]
        return self.run([*arguments, "--seeds", runs // len(starts) // len(penalties), *options])

    def rate(self, work: Workload, runs: int, steps: int, *options: object) -> float:
        return float(self.train(work, runs, steps, *options)["steps_per_second"])


def settings(work: Workload) -> list[object]:
    return [
        *("train", work.model, "--t-end", SPAN, "--time-scale", work.time_scale, "--c0", C0),
        *("--layers", f"{work.depth}x{work.width}", "--points", work.points, "--precision", work.precision),
    ]
