"""Muon (Jordan et al. 2024) for convolutions; PyTorch's own takes only matrices. It needs far fewer steps than Adam."""

from collections.abc import Iterable

import torch


class Muon(torch.optim.Optimizer):
    def __init__(self, weights: Iterable[torch.Tensor], lr: float, weight_decay: float, bfloat16: bool) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})
        self.dtype = torch.bfloat16 if bfloat16 else torch.float32

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            for weight in group["params"]:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 0.07)
                update = weight.grad.lerp(momentum, 0.93).permute(0, 2, 3, 1)
                x = update.flatten(1)
                x = (x / (x.norm() + 1e-12)).to(self.dtype)
                for _ in range(5):  # Newton–Schulz steps towards the nearest orthogonal matrix
                    gram = x @ x.T
                    x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(x.view(update.shape).permute(0, 3, 1, 2), alpha=-group["lr"])
