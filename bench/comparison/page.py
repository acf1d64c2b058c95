"""Writes the measurements of all devices into docs/performance.md, between its markers, and draws their plot."""

import json
import re
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

Measurement = dict[str, Any]
DEVICE_ORDER = ("AVX2", "AVX-512")


def number(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.{0 if value >= 100 else 1}f}"


def cell(table: str, figures: list[float] | None) -> str:
    if figures is None:
        return "not measured"
    if table == "agreement":
        return f"{figures[0]} and {figures[1]}"
    if len(figures) == 1:
        return number(figures[0])
    return f"**{number(figures[0] / figures[1])}x** ({number(figures[0])} / {number(figures[1])})"


def markdown(table: str, measurements: list[Measurement]) -> str:
    if table == "machines":
        return "".join(f"- **{each['device']}**: {each['machine']}\n" for each in measurements)
    shown = [each for each in measurements if table in each["tables"] or table == "headline"]
    if not shown:
        return "Not measured.\n"
    rows = dict.fromkeys(row for each in shown for row in each["tables"].get(table, {}))
    lines = [["", *(each["device"] for each in shown)], ["---"] * (len(shown) + 1)]
    lines += [[row, *(cell(table, each["tables"].get(table, {}).get(row)) for each in shown)] for row in rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def plot(measurements: list[Measurement], path: Path) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "pinnfleet", "font.size": 9})
    shown = [each for each in measurements if "headline" in each["tables"]]
    figure, panels = plt.subplots(1, len(shown), figsize=(3.1 * len(shown) + 1, 2.3), sharey=True, squeeze=False)
    for axes, each in zip(panels[0], shown, strict=True):
        first, second, default, nodes, torch = each["tables"]["headline"].values()
        bars = {
            "PyTorch": torch[1],
            "JAX": default[1],
            "JAX, 96 nodes": nodes[1],
            "pinnfleet, direct": (first[0] * second[0]) ** 0.5,
            "pinnfleet": default[0],
        }
        drawn = axes.barh(list(bars), list(bars.values()), color=["0.65"] * 3 + ["#7fb2d9", "#0b62a4"])
        axes.bar_label(drawn, [number(rate) for rate in bars.values()], padding=3)
        axes.set(title=each["device"], xlabel="steps a second", xticks=[], xlim=(0, 1.35 * default[0]))
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.tight_layout()
    figure.savefig(path, metadata={"Date": None})


def write(docs: Path) -> None:
    measurements = [json.loads(path.read_text()) for path in sorted(docs.glob("measurements/*.json"))]
    measurements.sort(key=lambda each: (*DEVICE_ORDER, each["device"]).index(each["device"]))
    page = docs / "performance.md"
    page.write_text(
        re.sub(
            r"(<!-- compare: (\S+) -->\n).*?(<!-- end -->)",
            lambda match: match[1] + markdown(match[2], measurements) + match[3],
            page.read_text(),
            flags=re.DOTALL,
        )
    )
    if any("headline" in each["tables"] for each in measurements):
        (docs / "figures").mkdir(exist_ok=True)
        plot(measurements, docs / "figures" / "performance.svg")
