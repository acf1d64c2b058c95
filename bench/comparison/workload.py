"""What is timed, in terms that both pinnfleet and the peers take."""

from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent.parent

# The starts of the paper's Table 1.
STARTS: dict[str, list[tuple[float, ...]]] = {
    "pitchfork": [(x,) for x in (0.1, 0.2, 0.3, 0.4, 0.5)],
    "duffing": [(x, 0.0) for x in (0.1, 0.2, 0.3, 0.4, 0.5)],
    "van-der-pol": [(x, 0.0) for x in (0.1, 0.2, 0.3, 0.4, 0.5)],
    "lotka-volterra": [(0.0, 0.1), (0.1, 0.0), (0.0, 0.5), (0.5, 0.0), (1.1, 1.1)],
}
FIRST_ORDER = ("pitchfork", "lotka-volterra")
SPAN = 13.0
C0 = 2.0


@dataclass(frozen=True)
class Workload:
    system: str = "van-der-pol"
    depth: int = 4
    width: int = 50
    points: int = 1024
    precision: str = "f32"

    @property
    def model(self) -> str:
        return self.system if self.system in STARTS else str(BENCH / f"{self.system}.ode")

    @property
    def starts(self) -> list[tuple[float, ...]]:
        return STARTS.get(self.system, STARTS["van-der-pol"])

    @property
    def time_scale(self) -> float:
        return SPAN if self.system in FIRST_ORDER else 1.0

    @property
    def cost(self) -> float:
        """Roughly, in direct steps of the paper's protocol."""
        weights = (self.depth - 1) * self.width**2 + 20 * self.depth * self.width
        return weights / 11500 * self.points / 1024 * (2 if self.precision == "f64" else 1)


SHAPES = {
    "width 16": Workload(width=16),
    "width 256": Workload(width=256),
    "depth 2": Workload(depth=2),
    "depth 8": Workload(depth=8),
    "64 points": Workload(points=64),
    "16,384 points": Workload(points=16384),
    "float64": Workload(precision="f64"),
    "transcendental model": Workload(system="pendulum"),
}
