"""Convolution by Winograd's minimal filtering (Lavin and Gray, CVPR 2016), fused with bias and activation.

A 6 × 6 tile of input and the filter are both evaluated at 6 × 6 interpolation points. There, convolution is one
product per point, summed over the channels: 36 matrix products. Interpolating back gives a tile of output.

    3 × 3 filter    4 × 4 outputs for 36 multiplications, in place of 144
    2 × 2 filter    5 × 5 outputs for 36 multiplications, in place of 100

A stride-2 layer is a 2 × 2 filter on the four phases (even or odd row and column) of its larger side. In a
downward layer the even phases have one tap only, and vanish at the point 0: 121 products are left of 4 × 36.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wa_lab.nets.cpu.threads import in_parallel, kernel
from wa_lab.nets.cpu.vectors import LANES, LINE, aligned, load, prefetch, splat, store, where_less
from wa_lab.nets.layers import to_cells, to_maps

# The points are 0, ±A, ±B and ∞. These lose several times less to rounding than the textbook's 1 and 2.
A, B = 0.625, 1.5
SIDE, POINTS = 6, 36
#: Tiles whose sums one pass of ``_multiply`` keeps in registers.
ROWS = 6
#: The room for one tile's sums. The extra cache line keeps the tiles from competing for one cache set.
SUMS = POINTS * LANES + LINE
#: Tiles to a task. More would spill from the cache; fewer would read or evaluate the filters more often.
MAX_TILES = 54
#: From this many inputs × outputs on, the filters cost more than the spill, and a task takes twice the tiles.
WIDE = 256 * 256
#: Inputs whose filters are evaluated at a time, so that their taps stay in the cache for all 36 points.
BLOCK = 128
#: Evaluated filters take four to nine times the room of their taps. Larger ones are evaluated anew by each task.
MAX_FILTER_BYTES = 16 * 2**20
#: Of the tiles at one point: how many, their values each, and the room for each.
Shape = tuple[int, int, int]


class WinogradConv(nn.Module):
    """A float32 3 × 3 convolution of stride 1 or 2, or a 4 × 4 transposed one of stride 2, each with padding 1.

    Negative outputs are multiplied by ``slopes``: 1 for no activation, 0 for a ReLU, or a PReLU's weight.
    """

    def __init__(self, layer: nn.Conv2d | nn.ConvTranspose2d, slopes: Tensor, room: int = MAX_FILTER_BYTES) -> None:
        super().__init__()
        assert layer.bias is not None
        self.inputs, self.outputs = layer.in_channels, layer.out_channels
        self.shrink, self.grow = (1, 2) if layer.transposed else (layer.stride[0], 1)
        filters = _phase_filters(layer)
        self.max_tiles = MAX_TILES * (2 if self.inputs * self.outputs >= WIDE else 1)
        self.step = SIDE + 1 - filters.shape[-1]
        panels, basis = _panels(filters), _basis(filters.shape[-1])
        if 4 * POINTS * panels[:, 0].numel() <= room:
            panels, basis = basis @ panels, basis[:, :0]
        self.filters, self.basis = panels.contiguous().numpy().ravel(), basis.contiguous().numpy()
        self.bias, self.slopes = layer.bias.numpy(), slopes.expand(self.outputs).contiguous().numpy()

    def forward(self, x: Tensor) -> Tensor:
        count, channels, height, width = x.shape
        if channels != self.inputs:
            raise ValueError(f"expected {self.inputs} channels, got {channels}")
        rows, columns = (-(-side // self.shrink) for side in (height, width))
        out = x.new_empty(count, rows * self.grow, columns * self.grow, self.outputs, dtype=torch.float32)
        down, across = (-(-(side + self.grow - 1) // self.step) for side in (rows, columns))

        tiles, threads = count * down * across, torch.get_num_threads()
        tasks = threads * -(-tiles // (threads * self.max_tiles))
        size = ROWS * -(-tiles // (tasks * ROWS))
        cells = to_cells(x).float().contiguous().numpy()
        arrays = (cells, self.filters, self.basis, self.bias, self.slopes, out.numpy())
        geometry = (down, across, self.step, self.shrink, self.grow)
        in_parallel(lambda first: _convolve(*arrays, geometry, first, min(size, tiles - first)), range(0, tiles, size))
        return to_maps(out)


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
    image: np.ndarray, top: int, left: int, stride: int, patch: np.ndarray, out: np.ndarray, plane: int
) -> None:
    """Evaluate 6 × 6 pixels, ``stride`` apart and zero outside the image, into rows of ``out`` ``plane`` apart."""
    height, width, channels = image.shape
    for channel in range(0, channels, LANES):
        count = min(LANES, channels - channel)
        for j in range(SIDE):
            x = left + stride * j
            at, down = (top * width + x) * channels + channel, stride * width * channels
            if top >= 0 and top + 5 * stride < height and 0 <= x < width:
                for i in range(SIDE if j >= 2 else 0):  # the next tile's pixels
                    prefetch(image, at + i * down + 4 * stride * channels, LANES)
                _evaluate(_six(image, at, down, count), patch, j * LANES, SIDE * LANES)
                continue
            for i in range(SIDE):
                inside = 0 <= top + stride * i < height and 0 <= x < width
                store(patch, (SIDE * i + j) * LANES, LANES, load(image, at + i * down, count if inside else 0))
            _evaluate(_six(patch, j * LANES, SIDE * LANES, LANES), patch, j * LANES, SIDE * LANES)
        for i in range(SIDE):
            _evaluate(_six(patch, i * SIDE * LANES, LANES, LANES), out, i * SIDE * plane + channel * ROWS, plane)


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

    Memory is slower than the arithmetic, so the next tiles and the ``coming`` panel are fetched meanwhile. Not in the
    innermost loop: there, fetches make the compiler move AVX2's sums out of their registers, which halves the speed.
    """
    count, depth, pitch = shape
    kept, pace = LANES if add else 0, -(-LANES * ROWS // count)
    for tile in range(0, count, ROWS):
        s0, s1, s2, s3, s4, s5 = _six(sums, tile * SUMS, SUMS, kept)
        for line in range(0, depth, LINE):
            first = _place(tile, line, pitch)
            prefetch(tiles, (tile + ROWS) * pitch + line * ROWS, LINE * ROWS)
            prefetch(coming, (tile // ROWS * depth + line) * pace, LINE * pace)
            for k in range(min(LINE, depth - line)):
                weights, at = load(panel, (line + k) * LANES, LANES), first + k
                s0 = s0 + weights * tiles[np.uint64(at)]
                s1 = s1 + weights * tiles[np.uint64(at + LANES)]
                s2 = s2 + weights * tiles[np.uint64(at + 2 * LANES)]
                s3 = s3 + weights * tiles[np.uint64(at + 3 * LANES)]
                s4 = s4 + weights * tiles[np.uint64(at + 4 * LANES)]
                s5 = s5 + weights * tiles[np.uint64(at + 5 * LANES)]
        for row, total in enumerate((s0, s1, s2, s3, s4, s5)):
            store(sums, (tile + row) * SUMS, LANES, total)


@kernel
def _sum_products(
    tiles: np.ndarray, filters: np.ndarray, basis: np.ndarray, sums: np.ndarray, shape: Shape, inputs: int
) -> None:
    """The sums of one panel at all points. ``filters`` begins with its taps, or with an empty basis its values."""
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
            _multiply(operands, panel, sums[point * LANES :], (count, span, pitch), k > 0, coming)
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
        _interpolate(sums, j * LANES, SIDE * LANES, step)
    for i in range(step):
        _interpolate(sums, i * SIDE * LANES, LANES, step)
        for j in range(step):
            y, x = top + stride * i, left + stride * j
            if 0 <= y < height and 0 <= x < width:
                at = (y * width + x) * channels + channel
                prefetch(image, at + step * stride * channels, LANES)  # the next tile's
                pixel = load(sums, (SIDE * i + j) * LANES, LANES) + load(bias, channel, count)
                store(image, at, count, where_less(pixel, 0, pixel * load(slopes, channel, count), pixel))


@kernel
def _convolve(
    x: np.ndarray,
    filters: np.ndarray,
    basis: np.ndarray,
    bias: np.ndarray,
    slopes: np.ndarray,
    out: np.ndarray,
    geometry: tuple[int, int, int, int, int],
    first: int,
    count: int,
) -> None:
    """Compute ``count`` tiles of ``out`` from ``x``, both N×H×W×C. With an empty basis, filters are evaluated."""
    down, across, step, shrink, grow = geometry
    inputs, padded = x.shape[3], -(-count // ROWS) * ROWS
    depth = shrink * shrink * inputs
    room = -(-inputs // LANES) * LANES
    pitch = shrink * shrink * room
    plane = padded * pitch + LINE  # the extra cache line is as for SUMS
    tiles, sums, patch = aligned(POINTS * plane), aligned(padded * SUMS), aligned(POINTS * LANES)
    planes = tiles[: POINTS * plane].reshape(POINTS, plane)
    planes[:, count // ROWS * ROWS * pitch :] = 0
    corners = [
        (t // (down * across), t // across % down * step, t % across * step) for t in range(first, first + count)
    ]

    for tile, (n, row, column) in enumerate(corners):
        for phase in range(shrink * shrink):
            top, left = shrink * row - 1 - phase // 2, shrink * column - 1 - phase % 2
            _read_tile(x[n], top, left, shrink, patch, tiles[_place(tile, phase * room, pitch) :], plane)

    for phase in range(grow * grow):
        for channel in range(0, out.shape[3], LANES):
            _sum_products(planes, filters, basis, sums, (padded, depth, pitch), inputs)
            filters = filters[(basis.shape[1] or POINTS) * depth * LANES :]
            for tile, (n, row, column) in enumerate(corners):
                top, left = grow * (row - 1) + 1 + phase // 2, grow * (column - 1) + 1 + phase % 2
                _write_tile(sums[tile * SUMS :], step, bias, slopes, out[n], top, left, grow, channel)
