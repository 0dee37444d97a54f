"""LPIPS 0.1 on AlexNet (Zhang et al., CVPR 2018), as torchmetrics computes it, with its per-position distances."""

from __future__ import annotations

from importlib.metadata import distribution

import torch
from torch import Tensor, nn

from wa_lab.nets.layers import conv

#: Below this, AlexNet's second pooling has nothing to pool.
MIN_SIDE = 31


class Lpips(nn.Module):
    """Its ``features`` are the convolutional part of torchvision's AlexNet, and all that a checkpoint fills."""

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            *(nn.Conv2d(3, 64, 11, stride=4, padding=2), nn.ReLU(True)),
            *(nn.MaxPool2d(3, 2), conv(64, 192, 5), nn.ReLU(True)),
            *(nn.MaxPool2d(3, 2), conv(192, 384), nn.ReLU(True)),
            *(conv(384, 256), nn.ReLU(True)),
            *(conv(256, 256), nn.ReLU(True)),
        )
        levels = torch.tensor([[-0.030, -0.088, -0.188], [0.458, 0.448, 0.450]], device="cpu")
        self.shift_and_scale = nn.Buffer(levels.view(2, 3, 1, 1), persistent=False)
        # The learned weights of all layers' channels ship in the lpips package, which is slow to import.
        path = distribution("lpips").locate_file("lpips/weights/v0.1/alex.pth")
        learned = torch.load(str(path), map_location="cpu", weights_only=True)
        self.importance = nn.Buffer(torch.cat(list(learned.values()), dim=1)[0], persistent=False)

    def forward(self, one: Tensor, other: Tensor) -> list[Tensor]:
        """Five maps of distances, N×1×h×w, after each of AlexNet's ReLUs. LPIPS is the sum of their means.

        The pictures (N×3×H×W) are taken as they come. The network was made for RGB in −1…1.
        """
        shift, scale = self.shift_and_scale
        x = (torch.cat([one, other]) - shift) / scale
        importances = iter(self.importance.split([64, 192, 384, 256, 256]))
        distances = []
        for index, layer in enumerate(self.features):
            x = layer(x)
            if index in (1, 4, 7, 9, 11):
                features = x.float()
                first, second = (features / (1e-8 + features.square().sum(dim=1, keepdim=True)).sqrt()).chunk(2)
                distances.append(((first - second).square() * next(importances)).sum(dim=1, keepdim=True))
        return distances
