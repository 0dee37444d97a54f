"""SEA-RAFT optical flow, configuration spring-M (Wang, Lipson and Deng, ECCV 2024). Inference only.

Two encoders bring the images down to a coarse grid of h × w cells, an eighth of their size. ``fnet`` describes
each image alone, and every cell of one is compared with every cell of the other: the correlation volume.
``cnet`` reads both and guesses a first flow. Four refinements each look up the volume around the current flow
and correct it. The last flow is upsampled with learned weights.

Attributes are named as in the published checkpoint. Flow is (x, y), and stays float32 under autocast.
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wa_lab.nets.layers import conv, join, pad, pointwise, to_cells, to_maps

CELL = 8
LEVELS = 4
RADIUS = 4
REFINEMENTS = 4
#: Smaller images leave the volume's top level one cell wide, where the original has no result.
MIN_SIDE = 121


class ResidualBlock(nn.Module):
    """ResNet's basic block, except that the branch passes through a ReLU before the sum too."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv1, self.bn1, self.relu1 = conv(inputs, outputs, 3, stride), nn.BatchNorm2d(outputs), nn.ReLU(True)
        self.conv2, self.bn2, self.relu2 = conv(outputs, outputs), nn.BatchNorm2d(outputs), nn.ReLU(True)
        shortcut = [conv(inputs, outputs, 1, stride), nn.BatchNorm2d(outputs)] if stride > 1 else []
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, x: Tensor) -> Tensor:
        branch = self.relu1(self.bn1(self.conv1(x)))
        branch = self.relu2(self.bn2(self.conv2(branch)))
        # Every block's input has passed a ReLU, so only a shortcut with layers can make the sum negative.
        return branch.add_(self.downsample(x)).relu_() if self.downsample else branch.add_(x)


class Encoder(nn.Sequential):
    """The first three stages of ResNet-34, without its max-pool: images to 256 channels on the coarse grid."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.conv1, self.bn1, self.relu = conv(inputs, 64, 7, 2), nn.BatchNorm2d(64), nn.ReLU(True)
        self.layer1 = self._stage(64, 64, blocks=3, stride=1)
        self.layer2 = self._stage(64, 128, blocks=4, stride=2)
        self.layer3 = self._stage(128, 256, blocks=6, stride=2)
        self.final_conv = conv(256, 256, 1)

    @staticmethod
    def _stage(inputs: int, outputs: int, *, blocks: int, stride: int) -> nn.Sequential:
        rest = (ResidualBlock(outputs, outputs, 1) for _ in range(blocks - 1))
        return nn.Sequential(ResidualBlock(inputs, outputs, stride), *rest)


class MotionEncoder(nn.Module):
    """Sums up the current flow and what the volume holds around it, in 128 channels."""

    def __init__(self) -> None:
        super().__init__()
        self.convc1, self.convc2 = conv(LEVELS * (2 * RADIUS + 1) ** 2, 256, 1), conv(256, 192)
        self.convf1, self.convf2 = conv(2, 128, 7), conv(128, 64)
        self.conv = conv(256, 126)

    def forward(self, flow: Tensor, matches: Tensor) -> Tensor:
        from_matches = self.convc2(self.convc1(matches).relu_())
        from_flow = self.convf2(self.convf1(flow).relu_())
        motion = self.conv(join([from_matches, from_flow]).relu_()).relu_()
        return join([motion, flow.to(motion.dtype)])


class ConvNextBlock(nn.Module):
    """Takes the place of RAFT's GRU: hidden state, context and motion in, a new hidden state out."""

    def __init__(self) -> None:
        super().__init__()
        self.dwconv = conv(384, 384, 7, groups=384)
        self.norm = nn.LayerNorm(384, eps=1e-6)
        self.pwconv1, self.gelu, self.pwconv2 = nn.Linear(384, 512), nn.GELU(), nn.Linear(512, 384)
        self.gamma = nn.Parameter(torch.ones(384))
        self.final = conv(384, 128, 1)

    def forward(self, x: Tensor) -> Tensor:
        change = self.pwconv2(self.gelu(self.pwconv1(self.norm(to_cells(self.dwconv(x))))))
        return self.final(to_maps(torch.addcmul(to_cells(x), self.gamma, change)))


class FoldedConvNextBlock(nn.Module):
    """The same function with less work: ``pwconv2``, ``gamma`` and ``final`` are linear, so they multiply out."""

    def __init__(self, block: ConvNextBlock) -> None:
        super().__init__()
        self.dwconv, self.norm, self.final = block.dwconv, block.norm, block.final
        scaled = block.final.weight.flatten(1).double() * block.gamma
        weight, bias = ((scaled @ parameter.double()).float() for parameter in block.pwconv2.parameters())
        self.change = nn.Sequential(pointwise(*block.pwconv1.parameters()), block.gelu, pointwise(weight, bias))

    def forward(self, x: Tensor) -> Tensor:
        return self.final(x).add_(self.change(to_maps(self.norm(to_cells(self.dwconv(x))))))


class UpdateBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = MotionEncoder()
        self.refine = nn.ModuleList([ConvNextBlock(), ConvNextBlock()])

    def forward(self, hidden: Tensor, context: Tensor, flow: Tensor, matches: Tensor) -> Tensor:
        motion = self.encoder(flow, matches)
        for block in self.refine:
            hidden = block(join([hidden, context, motion]))
        return hidden


def correlate(features1: Tensor, features2: Tensor) -> list[Tensor]:
    """The volume in float32. For each cell of image 1, its map of image 2 at four scales: Nhw × 1 × h/2ˡ × w/2ˡ."""
    cells = to_cells(features1).flatten(1, 2) / features1.shape[1] ** 0.5
    levels = []
    for _ in range(LEVELS):
        levels.append(torch.bmm(cells, features2.flatten(2)).float().view(-1, 1, *features2.shape[2:]))
        features2 = F.avg_pool2d(features2, 2)
    return levels


def look_up(levels: list[Tensor], flow: Tensor) -> Tensor:
    """Sample 9 × 9 values of each level around where each cell's flow points: N × 324 × h × w."""
    count, _, height, width = flow.shape
    cells = torch.meshgrid(*(torch.arange(side, device=flow.device) for side in (width, height)), indexing="xy")
    targets = (to_cells(flow) + torch.stack(cells, dim=-1)).reshape(-1, 1, 1, 2)
    steps = torch.arange(-RADIUS, RADIUS + 1, device=flow.device)
    samples = []
    for index, level in enumerate(levels):
        # grid_sample wants −1…1 from edge to edge. The window's slower index moves along x, as in the original.
        x = (2 * (targets[..., 0] / 2**index + steps[:, None]) + 1) / level.shape[-1] - 1
        y = (2 * (targets[..., 1] / 2**index + steps) + 1) / level.shape[-2] - 1
        window = torch.view_as_real(torch.complex(x, y))  # several times faster than broadcasting and stacking
        samples.append(F.grid_sample(level, window, align_corners=False).view(count, height, width, -1))
    return to_maps(torch.cat(samples, dim=-1))


def upsample(flow: Tensor, logits: Tensor) -> Tensor:
    """Make each pixel's flow a convex mix of the 3 × 3 cells around its own. Cells outside the grid count as 0."""
    count, _, height, width = flow.shape
    shares = to_cells(logits).float().reshape(count, height, width, 1, 9, CELL * CELL).softmax(dim=4)
    neighbours = F.unfold(CELL * flow, 3, padding=1).mT.contiguous().view(count, height, width, 2, 9, 1)
    return F.pixel_shuffle(to_maps((shares * neighbours).sum(dim=4).flatten(3)), CELL)


class SeaRaft(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cnet, self.fnet = Encoder(6), Encoder(3)
        self.init_conv = conv(256, 256)
        self.upsample_weight = nn.Sequential(conv(128, 256), nn.ReLU(True), conv(256, 9 * CELL * CELL, 1))
        # Two channels of flow, and four of uncertainty that only training uses.
        self.flow_head = nn.Sequential(conv(128, 256), nn.ReLU(True), conv(256, 6))
        self.update_block = UpdateBlock()

    def encode(self, images: Tensor) -> list[Tensor]:
        """All that depends on one image alone (N×3×H×W, RGB, 0…255): the network's padded input, and its features."""
        padded = pad(2 * (images / 255) - 1, CELL)
        return [padded, self.fnet(padded)]

    def forward(self, encoded1: list[Tensor], encoded2: list[Tensor]) -> Tensor:
        """The flow in pixels from each first image to its second, N×2×H×W and still padded."""
        (padded1, features1), (padded2, features2) = encoded1, encoded2
        levels = correlate(features1, features2)
        hidden, context = self.init_conv(self.cnet(torch.cat([padded1, padded2], dim=1))).chunk(2, dim=1)
        flow = self.flow_head(hidden)[:, :2].float()
        for _ in range(REFINEMENTS):
            hidden = self.update_block(hidden, context, flow, look_up(levels, flow))
            flow = flow + self.flow_head(hidden)[:, :2]
        # The original upsamples after every refinement, for its loss. Nothing upsampled feeds back.
        return upsample(flow, 0.25 * self.upsample_weight(hidden))
