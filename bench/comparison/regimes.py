"""The TAPINN paper's protocol beside PyTorch's nn.LSTM. Without JAX: `python -m comparison.regimes DEVICE PROGRAM`."""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import torch
from peers import torch_tapinn_peer as peer
from safetensors.torch import load_file

from .ours import Ours
from .workload import BENCH

PROTOCOL = ("regimes", "train", "forced-duffing", "--vary", "F0=0.3,0.5,0.8", "--preset", "paper")
TOLERANCE = 1e-4


def verify(ours: Ours) -> None:
    """The peer, given the weights that pinnfleet trained, must predict what pinnfleet predicts."""
    torch.manual_seed(0)
    windows = peer.simulate(torch.tensor(peer.FORCES))[:, : peer.WINDOW]
    network = peer.Tapinn()
    with tempfile.TemporaryDirectory() as scratch:
        folder, file = Path(scratch, "job"), Path(scratch, "windows.csv")
        ours.run([*PROTOCOL, "--seeds", 1, "--epochs", 6], folder)
        rows = [f"{n},{k * peer.DT},{x},{v}" for n, one in enumerate(windows.tolist()) for k, (x, v) in enumerate(one)]
        file.write_text("\n".join(["trajectory,t,x,x'", *rows]))
        command = [str(ours.program), "regimes", "predict", str(folder), str(file), "--device", ours.device]
        predicted = [float(line.split(",")[3]) for line in subprocess.check_output(command, text=True).split()[1:]]
        stored = load_file(folder / "state.safetensors")
        network.load_state_dict({name: stored[name][0] for name in network.state_dict()})
    expected = network.generate((peer.DT * torch.arange(peer.SAMPLES)).expand(3, -1), network.encode(windows))
    error = float((torch.tensor(predicted) - expected.detach().flatten()).abs().max())
    print(f"TAPINN's prediction: off by {error:.1e}")
    if not error < TOLERANCE:
        raise SystemExit(f"the prediction differs from PyTorch's by more than {TOLERANCE}")


def our_rate(ours: Ours, method: str) -> float:
    """On a GPU, of 100 seeds. On the CPU by CPU time, as the peer's, less that of a job that does not train."""
    if ours.device != "cpu":
        return float(ours.run([*PROTOCOL, "--method", method, "--seeds", 100])["steps_per_second"])

    def job(epochs: int) -> tuple[float, float]:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        summary = ours.run([*PROTOCOL, "--method", method, "--seeds", 2, "--threads", 1, "--epochs", epochs])
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        return summary["train_seconds"] * (summary["steps_per_second"] or 0), seconds

    steps, seconds = job(30)
    return steps / (seconds - job(0)[1])


def peer_rate(device: str, method: str) -> float:
    """Six epochs have the phases of thirty, in the same shares."""
    script = str(BENCH / "peers" / "torch_tapinn_peer.py")
    command = [sys.executable, script, "--device", device, "--method", method, "--epochs", "6"]
    return float(json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["steps_per_second"])


def measure(ours: Ours, rounds: int) -> dict[str, dict[str, list[float]]]:
    verify(ours)
    table = {}
    for method in ("tapinn", "joint"):
        pairs = [(our_rate(ours, method), peer_rate(ours.device, method)) for _ in range(rounds)]
        table[f"`{method}`"] = [median(rates) for rates in zip(*pairs, strict=True)]
    return {"regimes": table}


if __name__ == "__main__":
    print(json.dumps(measure(Ours(Path(sys.argv[2]), sys.argv[1]), 1)))
