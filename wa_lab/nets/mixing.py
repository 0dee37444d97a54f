"""VFIMamba's mixing block, where the two images first meet: a selective scan over their interleaved tokens.

Cells are 2N×h×w×C, with the two images of each pair next to each other along the batch axis.
C is the block's width, E = 2C the scan's width, R = C/16 the rank of its step size.
"""

from __future__ import annotations

from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wa_lab.nets.kernels.checked import selective_scan
from wa_lab.nets.layers import conv, to_cells, to_maps
from wa_lab.nets.scan import STATES, ScanInputs

DIRECTIONS = 4


@lru_cache(maxsize=8)
def scan_orders(height: int, width: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Which token each step of each direction reads, and where its result goes: both 4 × 2hw.

    Tokens are numbered by image, row and column. The directions run by rows, by columns, and back along each,
    always alternating between the two images.
    """
    tokens = torch.arange(2 * height * width, device=device).view(2, height, width)
    by_rows, by_columns = tokens.permute(1, 2, 0).flatten(), tokens.permute(2, 1, 0).flatten()
    # The original transposes the column results back as though they were not interleaved, so they land on
    # other positions than they came from. The published weights were trained that way: do not repair it.
    from_columns = by_rows[tokens.mT.flatten()]
    reads, writes = torch.stack([by_rows, by_columns]), torch.stack([by_rows, from_columns])
    return torch.cat([reads, reads.flip(1)]), torch.cat([writes, writes.flip(1)])


def project(cells: Tensor, weight: Tensor) -> Tensor:
    """``F.linear`` as a 1 × 1 convolution, whose library, oneDNN, is twice as fast on AMD's processors.

    A dilation changes nothing here, but makes torch use oneDNN even when it has only one thread.
    """
    return to_cells(F.conv2d(to_maps(cells), weight[..., None, None], dilation=2 if cells.is_cpu else 1))


class Mixer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        inner, rank = 2 * width, width // 16
        self.in_proj = nn.Linear(width, 2 * inner, bias=False)
        self.conv2d = conv(inner, inner, groups=inner)
        self.x_proj_weight = nn.Parameter(torch.zeros(DIRECTIONS, rank + 2 * STATES, inner))
        self.dt_projs_weight = nn.Parameter(torch.zeros(DIRECTIONS, inner, rank))
        self.dt_projs_bias = nn.Parameter(torch.zeros(DIRECTIONS, inner))
        self.A_logs = nn.Parameter(torch.zeros(DIRECTIONS * inner, STATES))
        self.Ds = nn.Parameter(torch.zeros(DIRECTIONS * inner))
        self.out_norm = nn.LayerNorm(inner)
        self.out_proj = nn.Linear(inner, width, bias=False)

    def forward(self, cells: Tensor) -> Tensor:
        # Halves of one product would not be contiguous, which costs the next layers a copy.
        signal, gate = (project(cells, weight) for weight in self.in_proj.weight.chunk(2))
        tokens = F.silu(self.conv2d(to_maps(signal)), inplace=True)
        merged = selective_scan(self._scan_inputs(tokens)).view(gate.shape)
        gated = self.out_norm(merged).mul_(F.silu(gate, inplace=True))
        return project(gated, self.out_proj.weight)

    def _scan_inputs(self, tokens: Tensor) -> ScanInputs:
        images, inner, height, width = tokens.shape
        sequences = (images // 2, 2 * height * width)
        # The projection acts on single tokens, so it needs no reordering and serves all directions at once.
        selections = project(to_cells(tokens), self.x_proj_weight.flatten(0, 1))
        reads, writes = scan_orders(height, width, tokens.device)
        return ScanInputs(
            tokens=to_cells(tokens).float().contiguous().view(*sequences, inner),
            selections=selections.float().contiguous().view(*sequences, DIRECTIONS, -1),
            step_weight=self.dt_projs_weight.mT.contiguous(),
            step_bias=self.dt_projs_bias,
            rates=-self.A_logs.view(DIRECTIONS, inner, STATES).mT.contiguous().exp(),
            skip=self.Ds.view(DIRECTIONS, inner),
            reads=reads,
            writes=writes,
        )


class ChannelGate(nn.Module):
    """Scales each channel by a factor drawn from the means of the whole map."""

    def __init__(self, width: int) -> None:
        super().__init__()
        squeeze, excite = conv(width, width // 30, 1), conv(width // 30, width, 1)
        self.attention = nn.Sequential(nn.AdaptiveAvgPool2d(1), squeeze, nn.ReLU(), excite, nn.Sigmoid())

    def forward(self, maps: Tensor) -> Tensor:
        return maps * self.attention(maps)


class MixingBlock(nn.Module):
    """A transformer's block with the scan for attention and convolutions for the MLP. The skip paths are scaled."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.ln_1, self.self_attention = nn.LayerNorm(width), Mixer(width)
        self.skip_scale = nn.Parameter(torch.ones(width))
        branch = nn.Sequential(conv(width, width // 3), nn.GELU(), conv(width // 3, width), ChannelGate(width))
        self.ln_2, self.conv_blk = nn.LayerNorm(width), nn.ModuleDict({"cab": branch})
        self.skip_scale2 = nn.Parameter(torch.ones(width))

    def forward(self, cells: Tensor) -> Tensor:
        cells = torch.addcmul(self.self_attention(self.ln_1(cells)), self.skip_scale, cells)
        branch = self.conv_blk["cab"](to_maps(self.ln_2(cells)))
        return torch.addcmul(to_cells(branch), self.skip_scale2, cells)


class MixingStage(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*(MixingBlock(width) for _ in range(3)))

    def forward(self, maps: Tensor) -> Tensor:
        return to_maps(self.blocks(to_cells(maps)))
