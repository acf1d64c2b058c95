#!/usr/bin/env python3
"""Prints the numbers from PyTorch that RegimeLstmMatchesPyTorch in tests/kernels/regimes_test.cpp holds."""

import torch
from torch import Tensor, nn


def wave(count: int, step: float) -> Tensor:
    return torch.sin(step * torch.arange(1, count + 1, dtype=torch.float64))


def main() -> None:
    lstm = nn.LSTM(2, 32, batch_first=True).double()
    head = nn.Linear(32, 2).double()
    parameters = [*lstm.parameters(), *head.parameters()]
    nn.utils.vector_to_parameters(0.2 * wave(sum(p.numel() for p in parameters), 0.7), parameters)
    codes = head(lstm(wave(3 * 100 * 2, 0.05).reshape(3, 100, 2))[0][:, -1])
    ((codes[:, 0] - wave(3, 1.0)) ** 2).mean().backward()
    print("codes", codes.flatten().tolist())
    print("gradient norms", [p.grad.norm().item() for p in lstm.parameters() if p.grad is not None])
    gradient = torch.cat([p.grad.flatten() for p in parameters if p.grad is not None])
    print("gradient along a wave", (gradient @ wave(len(gradient), 0.3)).item())


if __name__ == "__main__":
    main()
