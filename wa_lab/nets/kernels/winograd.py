"""Convolution by Winograd's minimal filtering (Lavin and Gray, CVPR 2016), fused with bias and activation.

A 6 × 6 tile of input and the filter are both evaluated at 6 × 6 interpolation points. There, convolution is one
product per point, summed over the channels: 36 matrix products. Interpolating back gives a tile of output.

    3 × 3 filter    4 × 4 outputs for 36 multiplications, in place of 144
    2 × 2 filter    5 × 5 outputs for 36 multiplications, in place of 100

A stride-2 layer is a 2 × 2 filter on the four phases (even or odd row and column) of its larger side. In a
downward layer the even phases have one tap only, and vanish at the point 0: 121 products are left of 4 × 36.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wa_lab.nets.kernels.threads import in_parallel, kernel
from wa_lab.nets.kernels.vectors import LANES, LINE, aligned, load, prefetch, splat, store, where_less
from wa_lab.nets.layers import join, to_cells, to_maps

# The points are 0, ±A, ±B and ∞. These lose several times less to rounding than the textbook's 1 and 2.
A, B = 0.625, 1.5
SIDE, POINTS = 6, 36
#: Tiles whose sums one pass of ``_multiply`` keeps in registers.
ROWS = 6
#: The room for their sums at one point. The extra cache line keeps the points from competing for one cache set.
SUMS = ROWS * LANES + LINE
#: Tiles to a task. More would spill from the cache; fewer would read or evaluate the filters more often.
MAX_TILES = 54
#: From this many inputs × outputs on, the filters cost more than the spill, and a task takes four times the tiles.
WIDE = 256 * 256
#: Inputs whose filters are evaluated at a time, so that their taps stay in the cache for all 36 points.
BLOCK = 8192 // LANES
#: Evaluated filters take four to nine times the room of their taps. Larger ones are evaluated anew by each task.
MAX_FILTER_BYTES = 16 * 2**20
#: Of the tiles at one point: how many, their values each, and the room for each.
Shape = tuple[int, int, int]


class WinogradConv(nn.Module):
    """A float32 3 × 3 convolution of stride 1 or 2, or a 4 × 4 transposed one of stride 2, each with padding 1.

    Negative outputs are multiplied by ``slopes``: 1 for no activation, 0 for a ReLU, or a PReLU's weight.
    The input may be a list of maps, which are read as though they were concatenated along the channels.
    """

    def __init__(self, layer: nn.Conv2d | nn.ConvTranspose2d, slopes: Tensor, room: int = MAX_FILTER_BYTES) -> None:
        super().__init__()
        assert layer.bias is not None
        self.inputs, self.outputs = layer.in_channels, layer.out_channels
        self.shrink, self.grow = (1, 2) if layer.transposed else (layer.stride[0], 1)
        filters = _phase_filters(layer)
        self.max_tiles = MAX_TILES * (4 if self.inputs * self.outputs >= WIDE else 1)
        self.step = SIDE + 1 - filters.shape[-1]
        panels, basis = _panels(filters), _basis(filters.shape[-1])
        if 4 * POINTS * panels[:, 0].numel() <= room:
            panels, basis = basis @ panels, basis[:, :0]
        self.filters, self.basis = panels.flatten(1).contiguous().numpy(), basis.contiguous().numpy()
        self.bias, self.slopes = layer.bias.numpy(), slopes.expand(self.outputs).contiguous().numpy()

    def forward(self, x: Tensor | Sequence[Tensor]) -> Tensor:
        parts = _readable_parts(x)
        channels = sum(part.shape[3] for part in parts)
        if channels != self.inputs:
            raise ValueError(f"expected {self.inputs} channels, got {channels}")
        count, height, width, _ = parts[0].shape
        rows, columns = (-(-side // self.shrink) for side in (height, width))
        out = torch.empty(count, rows * self.grow, columns * self.grow, self.outputs, dtype=torch.float32, device="cpu")
        cells = out.numpy()

        down, across = (-(-(side + self.grow - 1) // self.step) for side in (rows, columns))
        corners = np.indices((count, down, across)).reshape(3, -1).T * (1, self.step, self.step)
        in_parallel(lambda task: self._compute(parts, cells, *task), self._tasks(np.ascontiguousarray(corners)))
        return to_maps(out)

    def _tasks(self, corners: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Share out the work evenly among the threads. Each task gets some tiles' corners and some panels' numbers.

        Where tasks evaluate the filters and tiles are few, two threads take the same tiles and half the panels each.
        More than two would need too much memory, since each evaluates the tiles for itself.
        """
        threads, panels = torch.get_num_threads(), len(self.filters)
        runs = -(-len(corners) // self.max_tiles)
        shares = 2 if self.basis.size and runs < threads and threads % 2 == 0 else 1
        runs += -runs % (threads // shares)
        size = ROWS * -(-len(corners) // (runs * ROWS))
        tiles = [corners[first : first + size] for first in range(0, len(corners), size)]
        return list(product(tiles, np.array_split(np.arange(panels), shares)))

    def _compute(self, parts: list[np.ndarray], out: np.ndarray, corners: np.ndarray, panels: np.ndarray) -> None:
        """Compute some panels of some tiles. A tile's corner is its image, row and column on the smaller side."""
        pitch = self.shrink**2 * -(-self.inputs // LANES) * LANES
        planes = _empty_planes(len(corners), pitch)
        channel = 0
        for part in parts:
            _read_tiles(part, corners, self.step, self.shrink, planes, channel, pitch)
            channel += part.shape[3]
        layer = (self.inputs, self.step, self.shrink, self.grow)
        _convolve(planes, pitch, corners, panels, self.filters, self.basis, self.bias, self.slopes, layer, out)


def _readable_parts(x: Tensor | Sequence[Tensor]) -> list[np.ndarray]:
    """The input as N×H×W×C arrays of one size. Each part must begin on a whole vector, or they are joined."""
    parts = [x] if isinstance(x, Tensor) else x
    sizes = {(len(part), *part.shape[2:]) for part in parts}
    if len(sizes) > 1:
        raise ValueError(f"expected maps of one size, got {sorted(sizes)}")
    if any(part.shape[1] % LANES for part in parts[:-1]):
        parts = [join(parts)]
    return [to_cells(part).float().contiguous().numpy() for part in parts]


def _phase_filters(layer: nn.Conv2d | nn.ConvTranspose2d) -> Tensor:
    """The layer as stride-1 filters: output phases × outputs × (input phases · inputs) × taps × taps."""
    if layer.transposed:  # output 2q − 1 + p takes tap 2 + p from input q − 1, and tap p from input q
        weight = layer.weight.transpose(0, 1)
        return torch.stack([weight[..., y::2, x::2].flip(2, 3) for y in (0, 1) for x in (0, 1)])
    if layer.stride[0] == 2:  # output q takes taps p − 1 and p + 1 from inputs 2(q − 1) + p and 2q + p
        weight = F.pad(layer.weight, (1, 0, 1, 0))
        return torch.cat([weight[..., y::2, x::2] for y in (1, 0) for x in (1, 0)], dim=1)[None]  # odd phases first
    return layer.weight[None]


def _panels(filters: Tensor) -> Tensor:
    """The filters in groups of ``LANES`` outputs: (phases · panels) × taps² × (inputs · LANES)."""
    padded = F.pad(filters.flatten(3), (0, 0, 0, 0, 0, -filters.shape[1] % LANES))
    return padded.reshape(-1, LANES, *padded.shape[2:]).permute(0, 3, 2, 1).flatten(2)


def _basis(taps: int) -> Tensor:
    """36 × taps²: each tap's share in the filter's value at each point."""
    finite = (0, A, -A, B, -B)
    rows = [[p**tap / np.prod([p - q for q in finite if q != p]) for tap in range(taps)] for p in finite]
    along_one_axis = torch.tensor([*rows, [0] * (taps - 1) + [1]], dtype=torch.float64)
    return torch.kron(along_one_axis, along_one_axis).float()


@kernel
def _evaluate(d: Any, out: np.ndarray, at: int, stride: int) -> None:
    """Six neighbouring inputs, as their values at the six points."""
    even_a, odd_a = d[4] - B * B * d[2], A * (d[3] - B * B * d[1])
    even_b, odd_b = d[4] - A * A * d[2], B * (d[3] - A * A * d[1])
    store(out, at, LANES, d[4] - (A * A + B * B) * d[2] + A * A * B * B * d[0])
    store(out, at + stride, LANES, even_a + odd_a)
    store(out, at + 2 * stride, LANES, even_a - odd_a)
    store(out, at + 3 * stride, LANES, even_b + odd_b)
    store(out, at + 4 * stride, LANES, even_b - odd_b)
    store(out, at + 5 * stride, LANES, d[5] - (A * A + B * B) * d[3] + A * A * B * B * d[1])


@kernel
def _interpolate(values: np.ndarray, at: int, stride: int, step: int) -> None:
    """Replace the sums at the six points by ``step`` (4 or 5) neighbouring outputs."""
    m = _six(values, at, stride, LANES)
    even_a, odd_a, even_b, odd_b = m[1] + m[2], m[1] - m[2], m[3] + m[4], m[3] - m[4]
    fourth = A**3 * odd_a + B**3 * odd_b
    store(values, at, LANES, m[0] + even_a + even_b)
    store(values, at + stride, LANES, A * odd_a + B * odd_b)
    store(values, at + 2 * stride, LANES, A * A * even_a + B * B * even_b)
    if step == 4:
        store(values, at + 3 * stride, LANES, fourth + m[5])
    else:
        store(values, at + 3 * stride, LANES, fourth)
        store(values, at + 4 * stride, LANES, A**4 * even_a + B**4 * even_b + m[5])


@kernel
def _six(values: np.ndarray, at: int, stride: int, count: int) -> Any:
    a, b, c = load(values, at, count), load(values, at + stride, count), load(values, at + 2 * stride, count)
    at += 3 * stride
    return a, b, c, load(values, at, count), load(values, at + stride, count), load(values, at + 2 * stride, count)


@kernel
def _place(tile: int, channel: int, pitch: int) -> int:
    """Where a tile's value lies among those of one point. ``ROWS`` tiles take turns, a vector of channels each."""
    return (tile // ROWS * pitch + channel // LANES * LANES) * ROWS + tile % ROWS * LANES + channel % LANES


@kernel
def _read_tile(
    image: np.ndarray,
    top: int,
    left: int,
    step: int,
    stride: int,
    patch: np.ndarray,
    out: np.ndarray,
    plane: int,
    ahead: int,
) -> None:
    """Evaluate 6 × 6 pixels, ``stride`` apart and zero outside the image, into rows of ``out`` ``plane`` apart.

    The next tile's pixels are fetched meanwhile, and so is its place in ``out``, which lies ``ahead`` of this one's.
    """
    height, width, channels = image.shape
    for channel in range(0, channels, LANES):
        count = min(LANES, channels - channel)
        for j in range(SIDE):
            x = left + stride * j
            at, down = (top * width + x) * channels + channel, stride * width * channels
            if top >= 0 and top + 5 * stride < height and 0 <= x < width:
                for i in range(SIDE if j + step >= SIDE else 0):
                    prefetch(image, at + i * down + step * stride * channels, LANES)
                _evaluate(_six(image, at, down, count), patch, j * LANES, SIDE * LANES)
                continue
            for i in range(SIDE):
                inside = 0 <= top + stride * i < height and 0 <= x < width
                store(patch, (SIDE * i + j) * LANES, LANES, load(image, at + i * down, count if inside else 0))
            _evaluate(_six(patch, j * LANES, SIDE * LANES, LANES), patch, j * LANES, SIDE * LANES)
        for i in range(SIDE):
            at = i * SIDE * plane + channel * ROWS
            for j in range(SIDE):
                prefetch(out, at + j * plane + ahead, LANES)
            _evaluate(_six(patch, i * SIDE * LANES, LANES, LANES), out, at, plane)


@kernel
def _empty_planes(count: int, pitch: int) -> np.ndarray:
    """Room for ``count`` tiles at each point. Tiles of zeros make their number a multiple of ``ROWS``."""
    plane = -(-count // ROWS) * ROWS * pitch + LINE  # the extra cache line is as for SUMS
    planes = aligned(POINTS * plane)[: POINTS * plane].reshape(POINTS, plane)
    planes[:, count // ROWS * ROWS * pitch :] = 0
    return planes


@kernel
def _read_tiles(
    x: np.ndarray, corners: np.ndarray, step: int, shrink: int, planes: np.ndarray, channel: int, pitch: int
) -> None:
    """Evaluate each phase of the tiles of ``x`` (N×H×W×C) into ``planes``, as the inputs from ``channel`` on."""
    phases, patch = shrink * shrink, aligned(POINTS * LANES)
    for tile in range(len(corners)):
        n, row, column = corners[tile]
        ahead = _place(tile + 1, 0, pitch) - _place(tile, 0, pitch)
        for phase in range(phases):
            top, left = shrink * row - 1 - phase // 2, shrink * column - 1 - phase % 2
            out = planes[0, _place(tile, phase * pitch // phases + channel, pitch) :]
            _read_tile(x[n], top, left, step, shrink, patch, out, planes.shape[1], ahead)


@kernel
def _evaluate_panel(panel: np.ndarray, shares: np.ndarray, out: np.ndarray, size: int, stride: int) -> None:
    """``size`` values of a panel at one point, from its taps, which are ``stride`` apart."""
    for at in range(0, size, LANES):
        total = splat(0)
        for tap, share in enumerate(shares):
            if share:
                total = total + load(panel, tap * stride + at, LANES) * share
        store(out, at, LANES, total)


@kernel
def _multiply(
    tiles: np.ndarray, panel: np.ndarray, sums: np.ndarray, shape: Shape, add: bool, coming: np.ndarray
) -> None:
    """At one point, multiply the tiles (count × depth) by a panel of filters (depth × LANES), into or onto ``sums``.

    Memory is slower than the arithmetic, so the sums, the next tiles and the ``coming`` panel are fetched meanwhile.
    Each step fetches one cache line of each, since a burst of fetches would stall the arithmetic.
    """
    count, depth, pitch = shape
    pace = -(-LANES * ROWS // count)
    for tile in range(0, count, ROWS):
        at_sums = tile // ROWS * POINTS * SUMS
        s0 = s1 = s2 = s3 = s4 = s5 = splat(0)
        for line in range(0, depth, LANES):
            first = _place(tile, line, pitch)
            next_tiles, next_panel = (tile + ROWS) * pitch + line * ROWS, (tile // ROWS * depth + line) * pace
            for k in range(min(LANES, depth - line)):
                prefetch(tiles, next_tiles + k * ROWS, 1)
                prefetch(coming, next_panel + k * pace, 1)
                prefetch(sums, at_sums + k * ROWS, 1)
                weights, at = load(panel, (line + k) * LANES, LANES), first + k
                s0 = s0 + weights * tiles[np.uint64(at)]
                s1 = s1 + weights * tiles[np.uint64(at + LANES)]
                s2 = s2 + weights * tiles[np.uint64(at + 2 * LANES)]
                s3 = s3 + weights * tiles[np.uint64(at + 3 * LANES)]
                s4 = s4 + weights * tiles[np.uint64(at + 4 * LANES)]
                s5 = s5 + weights * tiles[np.uint64(at + 5 * LANES)]
        if add:
            k0, k1, k2, k3, k4, k5 = _six(sums, at_sums, LANES, LANES)
            s0, s1, s2, s3, s4, s5 = s0 + k0, s1 + k1, s2 + k2, s3 + k3, s4 + k4, s5 + k5
        for row, total in enumerate((s0, s1, s2, s3, s4, s5)):
            store(sums, at_sums + row * LANES, LANES, total)


@kernel
def _sum_products(
    tiles: np.ndarray, filters: np.ndarray, basis: np.ndarray, sums: np.ndarray, shape: Shape, inputs: int
) -> None:
    """The sums of one panel at all points. ``filters`` holds its taps, or with an empty basis its values."""
    count, depth, pitch = shape
    size, taps, evaluated = depth * LANES, basis.shape[1], aligned(BLOCK * LANES)
    k, phases = 0, depth // inputs
    while k < depth:
        phase, span = k // inputs, min(BLOCK if taps else inputs, inputs - k % inputs)
        for point in range(POINTS):
            if (phase // 2 and point < SIDE) or (phase % 2 and point % SIDE == 0):  # an even phase, at the point 0
                continue
            if taps:
                _evaluate_panel(filters[k * LANES :], basis[point], evaluated, span * LANES, size)
                panel, coming = evaluated, filters[point % taps * size + (k + span) * LANES :]
            else:
                panel, coming = filters[point * size + k * LANES :], filters[(point + 1) * size + k * LANES :]
            operands = tiles[point, _place(0, phase * pitch // phases + k % inputs, pitch) :]
            _multiply(operands, panel, sums[point * SUMS :], (count, span, pitch), k > 0, coming)
        k += span


@kernel
def _write_tile(
    sums: np.ndarray,
    step: int,
    bias: np.ndarray,
    slopes: np.ndarray,
    image: np.ndarray,
    top: int,
    left: int,
    stride: int,
    channel: int,
) -> None:
    """Turn one tile's sums into ``step`` × ``step`` pixels, ``stride`` apart, for the panel from ``channel`` on."""
    height, width, channels = image.shape
    count = min(LANES, channels - channel)
    for j in range(SIDE):
        _interpolate(sums, j * SUMS, SIDE * SUMS, step)
    for i in range(step):
        _interpolate(sums, i * SIDE * SUMS, SUMS, step)
        for j in range(step):
            y, x = top + stride * i, left + stride * j
            if 0 <= y < height and 0 <= x < width:
                at = (y * width + x) * channels + channel
                prefetch(image, at + step * stride * channels, LANES)  # the next tile's
                pixel = load(sums, (SIDE * i + j) * SUMS, LANES) + load(bias, channel, count)
                store(image, at, count, where_less(pixel, 0, pixel * load(slopes, channel, count), pixel))


@kernel
def _convolve(
    planes: np.ndarray,
    pitch: int,
    corners: np.ndarray,
    panels: np.ndarray,
    filters: np.ndarray,
    basis: np.ndarray,
    bias: np.ndarray,
    slopes: np.ndarray,
    layer: tuple[int, int, int, int],
    out: np.ndarray,
) -> None:
    """Compute the ``panels`` of ``out`` (N×H×W×C) from evaluated tiles. With an empty basis, filters are evaluated."""
    inputs, step, shrink, grow = layer
    padded = -(-len(corners) // ROWS) * ROWS
    shape = (padded, shrink * shrink * inputs, pitch)
    sums = aligned(padded // ROWS * POINTS * SUMS)
    for panel in panels:
        _sum_products(planes, filters[panel], basis, sums, shape, inputs)
        phase, vector = divmod(panel, len(filters) // (grow * grow))
        for tile in range(len(corners)):
            n, row, column = corners[tile]
            top, left = grow * (row - 1) + 1 + phase // 2, grow * (column - 1) + 1 + phase % 2
            own = sums[tile // ROWS * POINTS * SUMS + tile % ROWS * LANES :]
            _write_tile(own, step, bias, slopes, out[n], top, left, grow, vector * LANES)
