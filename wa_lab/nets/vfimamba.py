"""VFIMamba frame interpolation at time 0.5, with local refinement (Zhang et al., NeurIPS 2024). Inference only.

A pyramid describes both images at five scales; in the two coarsest they exchange information (``mixing``).
Two heads and two local blocks estimate, coarse to fine, the flow from the middle frame to each image and a mask
that chooses between them. A U-Net reads the warped images and features, and corrects their blend.

Attributes are named as in the published checkpoint. ``width`` is the paper's F: 32, or 16 for VFIMamba_S.
Images are N×3×H×W, BGR, 0…1. Images, flow and mask stay float32 under autocast.
"""

from __future__ import annotations

from collections import OrderedDict

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wa_lab.nets.kernels.checked import warp
from wa_lab.nets.layers import JoiningConv, JoiningDeconv, conv, join, pad, resize, to_cells, to_maps
from wa_lab.nets.mixing import MixingStage

MULTIPLE = 32
TIME = 0.5

#: One tensor for image 0 and one for image 1.
Both = tuple[Tensor, Tensor]
#: N×5×H×W, at full size: the flow (x, y) from the middle frame to image 0, that to image 1, and the logit of image 0's
#: share.
Motion = Tensor


def unit(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(conv(inputs, outputs, 3, stride), nn.PReLU(outputs))


def named(**layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))


def warp_both(maps: Both, flow: Tensor) -> Both:
    return warp(maps[0], flow[:, :2]), warp(maps[1], flow[:, 2:4])


class Embedding(nn.Module):
    """The entry of a mixing stage: normalize, then halve the map and double its channels."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.norm, self.proj = nn.LayerNorm(inputs), conv(inputs, 2 * inputs, 3, 2)

    def forward(self, maps: Tensor) -> Tensor:
        return self.proj(to_maps(self.norm(to_cells(maps))))


class Pyramid(nn.Module):
    """Stage s has width · 2ˢ channels at 1/2ˢ of the size."""

    def __init__(self, width: int) -> None:
        super().__init__()

        def body(inputs: int, outputs: int) -> nn.Sequential:
            return named(conv=unit(inputs, outputs) + unit(outputs, outputs))

        self.block0 = body(3, width)
        self.patch_embed1, self.block1 = unit(width, 2 * width, 2), body(2 * width, 2 * width)
        self.patch_embed2, self.block2 = unit(2 * width, 4 * width, 2), body(4 * width, 4 * width)
        self.patch_embed3, self.block3 = Embedding(4 * width), MixingStage(8 * width)
        self.patch_embed4, self.block4 = Embedding(8 * width), MixingStage(16 * width)

    def alone(self, images: Tensor) -> list[Tensor]:
        """Stages 0 to 2, and the entry of stage 3."""
        stage0 = self.block0(images)
        stage1 = self.block1(self.patch_embed1(stage0))
        stage2 = self.block2(self.patch_embed2(stage1))
        return [stage0, stage1, stage2, self.patch_embed3(stage2)]

    def together(self, entries: Both) -> list[Both]:
        """Stages 3 and 4, which belong to one ordered pair of images."""
        paired = to_maps(torch.stack([to_cells(entry) for entry in entries], dim=1).flatten(0, 1))
        stage3 = self.block3(paired)
        stage4 = self.block4(self.patch_embed4(stage3))
        return [(stage[0::2], stage[1::2]) for stage in (stage3, stage4)]


def enlarged(output: Tensor, factor: int) -> Motion:
    """A module's five output channels as a full-size estimate."""
    output = resize(output.float(), factor)
    output[:, :4] *= factor
    return output


class Head(nn.Module):
    """Estimates motion from a mixing stage's features, spread over a map four times their size."""

    def __init__(self, inputs: int, width: int, factor: int) -> None:
        super().__init__()
        self.factor = factor
        self.conv = nn.Sequential(unit(inputs, 4 * width), unit(4 * width, 4 * width), unit(4 * width, 5))

    def forward(self, features: Both, pictures: Tensor, flow: Tensor | None = None) -> Motion:
        # One shuffle by 4 would order the channels differently.
        spread = F.pixel_shuffle(F.pixel_shuffle(torch.cat(features, dim=1), 2), 2)
        pictures = resize(pictures, 1 / self.factor)
        inputs = [spread, pictures, torch.full_like(pictures[:, :1], TIME)]
        if flow is not None:
            inputs.append(resize(flow, 1 / self.factor) / self.factor)
        return enlarged(self.conv(join(inputs)), self.factor)


class LocalBlock(nn.Module):
    """Corrects the motion from the pictures alone, as RIFE's IFBlock does."""

    def __init__(self, width: int, factor: int) -> None:
        super().__init__()
        self.factor = factor
        self.conv0 = nn.Sequential(unit(17, 2 * width, 2), unit(2 * width, 4 * width, 2))
        self.convblock = nn.Sequential(*(unit(4 * width, 4 * width) for _ in range(8)))
        self.lastconv = nn.ConvTranspose2d(4 * width, 5, 4, stride=2, padding=1)

    def forward(self, pictures: Tensor, flow: Tensor) -> Motion:
        inputs = [resize(pictures, 1 / self.factor), resize(flow, 1 / self.factor) / self.factor]
        entry = self.conv0(join(inputs))
        return enlarged(self.lastconv(self.convblock(entry).add_(entry)), 2 * self.factor)


class UNet(nn.Module):
    """A correction to the blend, in −1…1. On the way down, each scale takes in that stage's warped features."""

    def __init__(self, width: int) -> None:
        super().__init__()

        def down(inputs: int, outputs: int) -> nn.Sequential:
            halve = nn.Sequential(JoiningConv(inputs, outputs, 3, stride=2, padding=1), nn.PReLU(outputs))
            return named(conv1=halve, conv2=unit(outputs, outputs))

        def up(inputs: int, outputs: int) -> nn.Sequential:
            return nn.Sequential(JoiningDeconv(inputs, outputs, 4, stride=2, padding=1), nn.PReLU(outputs))

        self.down0, self.down1 = down(17 + 2 * width, 4 * width), down(8 * width, 8 * width)
        self.down2, self.down3 = down(16 * width, 16 * width), down(32 * width, 32 * width)
        self.up0, self.up1 = up(64 * width, 16 * width), up(32 * width, 8 * width)
        self.up2, self.up3 = up(16 * width, 4 * width), up(8 * width, 2 * width)
        self.conv = conv(2 * width, 3)

    def forward(self, pictures: Tensor, flow: Tensor, stages: list[Both]) -> Tensor:
        dtype = stages[0][0].dtype
        # These parts are too narrow for a kernel to read apart, and joining them here frees them sooner.
        x = self.down0([join([pictures.to(dtype), flow.to(dtype), *warp_both(stages[0], flow)])])
        skips = []
        for layer, features in zip((self.down1, self.down2, self.down3, self.up0), stages[1:], strict=True):
            skips.append(x)
            flow = resize(flow, 0.5) / 2
            x = layer([x, *warp_both(features, flow)])
        skips.pop()
        for layer in (self.up1, self.up2, self.up3):
            x = layer([x, skips.pop()])
        return 2 * self.conv(x).float().sigmoid() - 1


class VfiMamba(nn.Module):
    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.feature_bone = Pyramid(width)
        self.block = nn.ModuleList([Head(2 * width + 7, width, factor=4), Head(width + 18, width, factor=2)])
        self.local_block = nn.ModuleList([LocalBlock(width, factor=2), LocalBlock(width, factor=1)])
        self.unet = UNet(width)

    def encode(self, images: Tensor) -> list[Tensor]:
        """All that depends on one image alone: five tensors for it padded, and five for that turned by 180°."""
        upright = pad(images, MULTIPLE)
        turned = upright.flip(2, 3)
        return [upright, *self.feature_bone.alone(upright), turned, *self.feature_bone.alone(turned)]

    def forward(self, encoded0: list[Tensor], encoded1: list[Tensor]) -> Tensor:
        """The middle frames, still padded: the mean of the upright prediction and the turned one turned back."""
        upright, turned = self.predict(encoded0[:5], encoded1[:5]), self.predict(encoded0[5:], encoded1[5:])
        return (upright + turned.flip(2, 3)) / 2

    def predict(self, encoded0: list[Tensor], encoded1: list[Tensor]) -> Tensor:
        """One pass, for one orientation."""
        images, *stages, entries = zip(encoded0, encoded1, strict=True)
        stages += self.feature_bone.together(entries)

        def pictures(motion: Motion) -> Tensor:
            return torch.cat([*images, *warp_both(images, motion), motion[:, 4:]], dim=1)

        motion = self.block[0](stages[4], torch.cat(images, dim=1))
        motion += self.block[1](stages[3], pictures(motion), motion[:, :4])
        for block in self.local_block:
            motion += block(pictures(motion), motion[:, :4])

        final = pictures(motion)
        blend = torch.lerp(final[:, 9:12], final[:, 6:9], motion[:, 4:].sigmoid())
        return (blend + self.unet(final, motion[:, :4], stages)).clamp_(0, 1)
