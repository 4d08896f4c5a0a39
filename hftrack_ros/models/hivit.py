"""HiViT's early stages. They take the place of a ViT's patch embedding; the rest is `vit.VitEncoder`."""

from functools import partial

from timm.layers import DropPath, Mlp
from timm.models.swin_transformer import PatchMerging
from torch import Tensor, nn

LayerNorm = partial(nn.LayerNorm, eps=1e-6)


class MlpBlock(nn.Module):
    """A transformer block without attention."""

    def __init__(self, width: int, drop: float) -> None:
        super().__init__()
        self.norm2, self.mlp, self.drop_path = LayerNorm(width), Mlp(width, 3 * width), DropPath(drop)

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens + self.drop_path(self.mlp(self.norm2(tokens)))


class HivitStem(nn.Module):
    """(B, 3, S, S) -> (B, n * n, C): 4 x 4 patches, then twice a run of MLPs and a 2 x 2 merge."""

    def __init__(self, width: int, drops: list[float]) -> None:
        super().__init__()
        self.proj, self.norm = nn.Conv2d(3, width // 4, 4, 4), LayerNorm(width // 4)
        self.stages = nn.Sequential()
        half = len(drops) // 2
        for channels, rates in (width // 4, drops[:half]), (width // 2, drops[half:]):
            self.stages.extend(MlpBlock(channels, rate) for rate in rates)
            self.stages.append(PatchMerging(channels, norm_layer=LayerNorm))  # type: ignore[arg-type]

    def forward(self, crop: Tensor) -> Tensor:
        return self.stages(self.norm(self.proj(crop).permute(0, 2, 3, 1))).flatten(1, 2)
