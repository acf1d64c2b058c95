"""The measurements. Each section gives tables, as {table: {row: [our figure, the figure beside it]}}."""

import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from statistics import geometric_mean, harmonic_mean, median

from .ours import Ours
from .peers import JaxProgram, JaxSetup, torch_rate
from .workload import SHAPES, STARTS, Workload

Tables = dict[str, dict[str, list[float]]]
WHOLE_RUN = 25_000
DIRECT = ("--evaluation", "direct")


@dataclass(frozen=True)
class Machine:
    ours: Ours
    cores: int
    rounds: int

    @property
    def gpu(self) -> bool:
        return self.ours.device != "cpu"

    def pick(self, cpu: int, gpu: int) -> int:
        return gpu if self.gpu else cpu

    def alternate(self, *timers: Callable[[], float]) -> list[float]:
        """Takes the timers in turn, round after round, and gives each one's median."""
        rounds = [[timer() for timer in timers] for _ in range(self.rounds)]
        return [median(rates) for rates in zip(*rounds, strict=True)]

    def compile(self, setups: Iterable[JaxSetup]) -> list[JaxProgram]:
        with ThreadPoolExecutor(self.cores) as pool:
            return list(pool.map(JaxProgram, setups))

    def jax_setup(self, work: Workload, seeds: int, nodes: int = 0, products: str = "highest") -> JaxSetup:
        """With enough steps for about half a second."""
        steps = self.pick(200, 60_000) * (4 if nodes else 1) / work.cost / max(seeds, self.pick(1, 100))
        return JaxSetup(work, seeds, max(round(steps), 10), nodes, products)

    def best_setups(self, works: Sequence[Workload], nodes: int = 0) -> list[JaxSetup]:
        """For each workload, the batch size and the precision of products with which the peer is fastest."""
        choices = [(1, "highest"), (2, "highest"), (8, "highest")]
        if self.gpu:
            choices = [(250, "tensorfloat32"), (2000, "tensorfloat32"), (2000, "highest")]
        setups = [
            self.jax_setup(work, max(round(seeds / max(work.cost, 1)), 1), nodes, products)
            for work in works
            for seeds, products in choices
        ]
        programs = self.compile(dict.fromkeys(setups))
        rates = {program.setup: max(program.rate(), program.rate()) for program in programs}
        for setup, rate in rates.items():
            print(f"{setup}: {rate:.0f} steps/s")
        return [max((setup for setup in rates if setup.work == work), key=rates.__getitem__) for work in works]


def mixed_rate(plain: JaxProgram, penalised: JaxProgram) -> float:
    return harmonic_mean([plain.rate(), penalised.rate()])


def paper(machine: Machine) -> Tables:
    """The paper's network on its four systems."""
    ours = machine.ours
    best = [machine.best_setups([Workload()], nodes)[0] for nodes in (0, 96)]
    setups = [
        replace(setup, work=Workload(system), penalised=penalised)
        for system in STARTS
        for setup in best
        for penalised in (False, True)
    ]
    programs = iter(machine.compile(setups))
    runs = machine.pick(10, 2000)
    tables: Tables = {"direct": {}, "default": {}, "nodes": {}}
    for system in STARTS:
        direct, peer, default, peer_with_nodes = machine.alternate(
            partial(ours.rate, Workload(system), runs, machine.pick(100, 400), *DIRECT),
            partial(mixed_rate, next(programs), next(programs)),
            partial(ours.rate, Workload(system), runs, WHOLE_RUN),
            partial(mixed_rate, next(programs), next(programs)),
        )
        tables["direct"][system] = [direct, peer]
        tables["default"][system] = [default, peer]
        tables["nodes"][system] = [default, peer_with_nodes]

    def mean(table: str, systems: Iterable[str] = STARTS) -> list[float]:
        return [geometric_mean(tables[table][system][side] for system in systems) for side in (0, 1)]

    headline = {
        "`--evaluation direct`, first order, against JAX": mean("direct", ["pitchfork", "lotka-volterra"]),
        "`--evaluation direct`, second order, against JAX": mean("direct", ["duffing", "van-der-pol"]),
        "defaults against JAX": mean("default"),
        "defaults against JAX with `--nodes 96`": mean("nodes"),
        "defaults against PyTorch (van der Pol)": [tables["default"]["van-der-pol"][0], torch_rate(ours.device)],
    }
    return {"headline": headline, "systems": tables["default"]}


def shapes(machine: Machine) -> Tables:
    """One change at a time from the paper's protocol, on runs of 5,000 steps."""
    tables: Tables = {"shapes": {}, "shapes-direct": {}}
    programs = machine.compile(machine.best_setups(list(SHAPES.values())))
    for (name, work), program in zip(SHAPES.items(), programs, strict=True):
        runs = machine.pick(2, 260 if work.cost < 10 else 60)
        direct_steps = max(round(machine.pick(200, 1000) / work.cost), 20)
        default, direct, peer = machine.alternate(
            partial(machine.ours.rate, work, runs, 5000),
            partial(machine.ours.rate, work, runs, direct_steps, *DIRECT),
            program.rate,
        )
        tables["shapes"][name] = [default, peer]
        tables["shapes-direct"][name] = [direct, peer]
    return tables


def scaling(machine: Machine) -> Tables:
    """Throughput against the fleet's size and the runs' length."""
    rate = partial(machine.ours.rate, Workload())
    sizes = (1, 10, 100, 1000, 10_000) if machine.gpu else (1, 10, 100)
    tables: Tables = {
        "fleet": {f"{runs:,}": [rate(runs, 1000)] for runs in sizes},
        "length": {f"{steps:,}": [rate(machine.pick(2, 260), steps, *DIRECT)] for steps in (100, 1000)},
    }
    if machine.gpu:
        tables["math"] = {
            name: machine.alternate(*(partial(rate, 2000, *options, "--math", math) for math in ("tf32x3", "fma")))
            for name, options in {"direct": (200, *DIRECT), "default": (2000,)}.items()
        }
    return tables


def table1(machine: Machine) -> Tables:
    """All of Table 1, from the command's start to its end."""
    started = time.perf_counter()
    summary = machine.ours.run(["study", "table1"])
    return {"table1": {"whole command": [time.perf_counter() - started], "training": [summary["train_seconds"]]}}


def agreement(machine: Machine) -> Tables:
    """Success rates with spectral and with direct evaluation. Plain runs nearly all fail, so all are penalised."""
    cases = [(Workload("duffing", points=256), 100, 6000)]
    if machine.gpu:
        cases = [(Workload(system), 130, WHOLE_RUN) for system in ("duffing", "van-der-pol")]
    return {
        "agreement": {
            f"{work.system}, {runs} runs of {steps:,} steps on {work.points:,} points": [
                machine.ours.train(work, runs, steps, *options, mixed=False)["successes"] for options in ((), DIRECT)
            ]
            for work, runs, steps in cases
        }
    }


def regimes(machine: Machine) -> Tables:
    """The TAPINN paper's protocol."""
    from .regimes import measure  # only this section needs PyTorch in this process

    return measure(machine.ours, machine.rounds)


SECTIONS = {section.__name__: section for section in (regimes, paper, shapes, scaling, table1, agreement)}
