"""Checks and times `solve` and `fit` on one core, beside a classical integrator and a shooting fit.

Prints the tables of docs/solve.md and docs/fit.md. Times are CPU times; pinnfleet's are those of whole commands, with
their start, verification, files and report. Needs build/pinnfleet and SciPy.
"""

import csv
import itertools
import json
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

ROOT = Path(__file__).resolve().parent.parent
KICKS = [f"0.{k},0" for k in range(1, 6)]
TABLE1_STARTS = {
    "pitchfork": [f"0.{k}" for k in range(1, 6)],
    "duffing": KICKS,
    "van-der-pol": KICKS,
    "lotka-volterra": ["0,0.1", "0.1,0", "0,0.5", "0.5,0", "1.1,1.1"],
}
FITS = {
    "lynx-hare": "--time Year --t-start 1900 --estimate a,b,c,d,hare(0),lynx(0)",
    "influenza": "--time day --observe i=in_bed --estimate beta,gamma",
    "theophylline": "--by Subject --estimate ka,ke,gut(0) --bounds ka=0.5:inf",
}


def pinnfleet(*arguments: object) -> tuple[str, float]:
    """Returns what a command prints and its CPU seconds; it must succeed."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [str(ROOT / "build/pinnfleet"), *map(str, arguments), "--device", "cpu", "--threads", "1"]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return printed, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def rows_of(path: Path) -> list[dict[str, str]]:
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    return list(csv.DictReader(lines, skipinitialspace=True))


def table1(out: str) -> None:
    errors, seconds = [], []
    for model, starts in TABLE1_STARTS.items():
        for x0, t_end, seed in itertools.product(starts, range(11, 16), range(10)):
            settings = f"--x0 {x0} --t-end {t_end} --seed {seed} --json --overwrite".split()
            printed, taken = pinnfleet("solve", model, *settings, "--out", out)
            errors.append(json.loads(printed)["error"])
            seconds.append(taken)
    print(f"Table 1: {len(errors)} solves, largest error {max(errors):.1e}, ", end="")
    print(f"median {1e3 * statistics.median(seconds):.0f} ms, longest {1e3 * max(seconds):.0f} ms\n")


def solves(out: str) -> None:
    print("| model | windows | error at the expected values | `solve`, ms | `reference`, ms |\n|---|---|---|---|---|")
    folder = ROOT / "examples/solve"
    for name, rows in itertools.groupby(rows_of(folder / "expected.csv"), lambda row: row["model"]):
        printed, seconds = pinnfleet("solve", folder / name, "--json", "--out", out, "--overwrite")
        error = 0.0
        for row in rows:
            state = next(csv.DictReader(pinnfleet("eval", out, "--at", row["t"])[0].splitlines()))[row["state"]]
            error = max(error, abs(float(state) - float(row["value"])) / float(row["largest_magnitude"]))
        classical = pinnfleet("reference", folder / name)[1]
        cells = [name, json.loads(printed)["windows"], f"{error:.0e}", round(1e3 * seconds), round(1e3 * classical)]
        print("|", " | ".join(map(str, cells)), "|")


def shoot(
    rates: Callable[..., list[float]],
    start: Callable[..., list[float]],
    guess: list[float],
    rows: Sequence[dict[str, str]],
    columns: Sequence[str | None],
    t_start: float = 0,
) -> list[float]:
    """Single shooting from the guess. `columns` names the time and then each state's column, if it has one."""
    times, *measured = ([float(row[column]) for row in rows] if column else None for column in columns)
    assert times is not None

    def residuals(values: Sequence[float]) -> list[float]:
        span = (t_start, times[-1])
        states = solve_ivp(rates, span, start(*values), "LSODA", times, args=tuple(values), rtol=1e-9, atol=1e-9).y
        return list(np.concatenate([x - y for x, y in zip(states, measured, strict=True) if y]))

    return list(least_squares(residuals, guess, bounds=(0, np.inf), x_scale=guess, diff_step=1e-5).x)


def shooting_fit(name: str, rows: list[dict[str, str]]) -> list[float]:
    if name == "lynx-hare":
        return shoot(
            lambda _, u, a, b, c, d, *__: [(a - b * u[1]) * u[0], (d * u[0] - c) * u[1]],
            lambda *values: list(values[4:]),
            [1, 0.05, 1, 0.05, 30, 4],
            rows,
            ["Year", "Hare", "Lynx"],
            1900,
        )
    if name == "influenza":
        return shoot(
            lambda _, u, beta, gamma: [-beta * u[0] * u[1] / 763, beta * u[0] * u[1] / 763 - gamma * u[1]],
            lambda *_: [762, 1],
            [1, 0.2],
            rows,
            ["day", None, "in_bed"],
        )
    estimates = []
    for _, subject in itertools.groupby(rows, lambda row: row["Subject"]):
        estimates += shoot(
            lambda _, u, ka, ke, __: [-ka * u[0], ka * u[0] - ke * u[1]],
            lambda *values: [values[2], 0],
            [1, 0.2, 8],
            list(subject),
            ["Time", None, "conc"],
        )
    return estimates


def fits(out: str) -> None:
    print("\n| data | `fit`: distance | seconds | SciPy's shooting: distance | seconds |\n|---|---|---|---|---|")
    folder = ROOT / "examples/fit"
    for name, options in FITS.items():
        data = folder / f"{name}.csv"
        seconds = pinnfleet("fit", folder / f"{name}.ode", data, *options.split(), "--out", out, "--overwrite")[1]
        ours = [float(row["estimate"]) for row in rows_of(Path(out) / "estimates.csv")]
        before = time.process_time()
        theirs = shooting_fit(name, rows_of(data))
        cells = [name]
        expected = [row for row in rows_of(folder / "expected.csv") if row["case"] == name]
        for values, taken in ((ours, seconds), (theirs, time.process_time() - before)):
            pairs = zip(values, expected, strict=True)
            distance = max(abs(value - float(row["estimate"])) / float(row["std_error"]) for value, row in pairs)
            cells += [f"{distance:.0e}", f"{taken:.2f}"]
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for section in (table1, solves, fits):
            section(scratch)
