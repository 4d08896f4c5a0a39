"""Turns a network to half precision, with fewer and faster kernels. The function stays the same."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from hftrack_ros.models.network import Network


class PatchLinear(nn.Module):
    """A convolution whose windows do not overlap, as one matrix product that adds the bias too."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.side, self.bias = conv.kernel_size[0], conv.bias
        self.weight = nn.Parameter(conv.weight.detach().permute(0, 2, 3, 1).flatten(1).contiguous())

    @staticmethod
    def suits(conv: nn.Conv2d) -> bool:
        square = (conv.kernel_size[0],) * 2
        return conv.kernel_size == conv.stride == square and conv.padding == (0, 0) and conv.groups == 1

    def forward(self, maps: Tensor) -> Tensor:
        patches = maps.unflatten(3, (-1, self.side)).unflatten(2, (-1, self.side)).permute(0, 2, 4, 3, 5, 1)
        return nn.functional.linear(patches.flatten(3).contiguous(), self.weight, self.bias).permute(
            0, 3, 1, 2
        )


LAYERS = PatchLinear, nn.Conv2d, nn.Linear, nn.LayerNorm, nn.BatchNorm1d, nn.BatchNorm2d


def fold_norms(parent: nn.Module) -> None:
    """Folds each BatchNorm into the convolution before it. timm's BatchNorms hold their ReLU, which stays."""
    if type(parent).__module__.startswith("hftrack_ros") and not isinstance(parent, nn.Sequential):
        return  # in torch's and timm's blocks the children are in the order of the data; in ours, not always
    for (first, conv), (second, norm) in pairwise(list(parent.named_children())):
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            setattr(parent, first, fuse_conv_bn_eval(conv, norm))
            setattr(parent, second, getattr(norm, "act", nn.Identity()))


def to_half(network: Network) -> None:
    """Works in place. Constants such as the Fourier matrices stay float32, and so does the work they join."""
    for parent in list(network.modules()):
        fold_norms(parent)
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Conv2d) and PatchLinear.suits(child):
                setattr(parent, name, PatchLinear(child))
    for module in network.modules():
        if isinstance(module, nn.Conv2d):
            module.weight.data = module.weight.data.contiguous(memory_format=torch.channels_last)
        if isinstance(module, LAYERS):
            module.half().register_forward_pre_hook(lambda _, inputs: (inputs[0].half(),))
    for parameter in network.parameters():
        parameter.data = parameter.data.half()
