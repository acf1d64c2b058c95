#!/usr/bin/env python3
"""The TAPINN paper's protocol in PyTorch with nn.LSTM, one seed at a time: the work of `regimes train --preset paper`.

Derivatives by nested autograd, the fused Adam, and, as in pinnfleet, codes that are computed once while the encoder
rests. Prints one JSON line. On the CPU the time is the process's CPU time on one thread.
"""

import argparse
import json
import time
from itertools import pairwise

import torch
from torch import Tensor, nn

DT, SAMPLES, WINDOW, BATCH, TIMES = 0.01, 1001, 100, 32, 32
FORCES = (0.3, 0.5, 0.8)


def acceleration(t: Tensor, x: Tensor, v: Tensor, force: Tensor) -> Tensor:
    return -0.3 * v + x - x**3 + force * torch.cos(1.2 * t)


def simulate(force: Tensor) -> Tensor:
    """[trajectory, sample, state] by RK4."""

    def rate(t: float, u: Tensor) -> Tensor:
        return torch.stack([u[:, 1], acceleration(torch.tensor(t), u[:, 0], u[:, 1], force)], 1)

    states = [0.1 * torch.randn(len(force), 2)]
    for step in range(SAMPLES - 1):
        t, u = step * DT, states[-1]
        k1 = rate(t, u)
        k2 = rate(t + DT / 2, u + DT / 2 * k1)
        k3 = rate(t + DT / 2, u + DT / 2 * k2)
        states.append(u + DT / 6 * (k1 + 2 * k2 + 2 * k3 + rate(t + DT, u + DT * k3)))
    return torch.stack(states, 1)


class Tapinn(nn.Module):
    """Its tensors have the names of those in pinnfleet's state.safetensors."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(2, 32, batch_first=True)
        self.head = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise((32, 32, 2)))
        self.generator = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise((3, 32, 32, 32, 1)))

    def encode(self, windows: Tensor) -> Tensor:
        codes: Tensor = self.head[1](self.head[0](self.lstm(windows)[1][0][0]).relu())
        return codes

    def generate(self, t: Tensor, codes: Tensor) -> Tensor:
        """From [trajectory, time] and [trajectory, latent]."""
        values = torch.cat([t[..., None], codes[:, None].expand(-1, t.shape[1], -1)], 2)
        for k, layer in enumerate(self.generator):
            values = layer(values.tanh() if k > 0 else values)
        return values[..., 0]


def triplet_loss(codes: Tensor, force: Tensor) -> Tensor:
    distance = torch.cdist(codes, codes, compute_mode="donot_use_mm_for_euclid_dist")
    same = force[:, None] == force
    valid = (same & ~torch.eye(len(force), dtype=torch.bool, device=force.device))[:, :, None] & ~same[:, None]
    return ((distance[:, :, None] - distance[:, None] + 0.2).relu() * valid).sum() / valid.sum().clamp(min=1)


def fit_loss(network: Tapinn, codes: Tensor, positions: Tensor, force: Tensor) -> Tensor:
    strata = torch.arange(TIMES, device=force.device) + torch.rand(len(force), TIMES, device=force.device)
    samples = (strata * (SAMPLES / TIMES)).long().clamp(max=SAMPLES - 1)
    t = (samples * DT).requires_grad_()
    x = network.generate(t, codes)
    (v,) = torch.autograd.grad(x.sum(), t, create_graph=True)
    (a,) = torch.autograd.grad(v.sum(), t, create_graph=True)
    return ((x - positions.gather(1, samples)) ** 2 + (a - acceleration(t, x, v, force[:, None])) ** 2).mean()


def train(states: Tensor, force: Tensor, epochs: int, alternating: bool) -> tuple[int, float]:
    """Returns the number of steps and the last loss."""
    network = Tapinn().to(force.device)
    optimizer = torch.optim.Adam(network.parameters(), 1e-3, fused=True)
    windows, positions = states[:, :WINDOW].contiguous(), states[..., 0].contiguous()
    batches = [batch for _ in range(epochs) for batch in torch.randperm(len(force), device=force.device).split(BATCH)]
    metric_end, rest_end = (len(batches) // 6, len(batches) * 5 // 6) if alternating else (0, 0)
    for step, batch in enumerate(batches):
        resting = metric_end <= step < rest_end
        learns = step < metric_end or not alternating or (not resting and (step - rest_end) % 5 == 0)
        with torch.set_grad_enabled(learns):
            if resting and step == metric_end:
                kept = network.encode(windows)
            codes = kept[batch] if resting else network.encode(windows[batch])
        if step < metric_end:
            loss = triplet_loss(codes, force[batch])
        else:
            loss = fit_loss(network, codes, positions[batch], force[batch])
            loss = loss + 0.1 * triplet_loss(codes, force[batch]) if learns else loss
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
    return len(batches), loss.item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--method", choices=["tapinn", "joint"], default="tapinn")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    force = torch.tensor(FORCES).repeat(400)
    states, force = simulate(force).to(args.device), force.to(args.device)
    train(states[: 2 * BATCH + 16], force[: 2 * BATCH + 16], 6, True)  # warms up every phase and size of batch
    clock = time.process_time if args.device == "cpu" else time.perf_counter
    started = clock()
    steps, loss = train(states, force, args.epochs, args.method == "tapinn")
    print(json.dumps({"steps_per_second": steps / (clock() - started), "loss": loss}))


if __name__ == "__main__":
    main()
