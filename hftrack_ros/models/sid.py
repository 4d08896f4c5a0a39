"""HFTrack's spatio-temporal information decoder."""

import torch
from timm.layers import Mlp
from torch import Tensor, nn

from hftrack_ros.models.attention import Attention, to_map, to_tokens


class DecoderLayer(nn.Module):
    """The query reads the events, then shares what it knows with the frame's tokens."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.query_norm, self.joint_norm, self.mlp_norm = (nn.LayerNorm(width) for _ in range(3))
        self.cross, self.joint = Attention(width, heads), Attention(width, heads)
        self.mlp = Mlp(width, 4 * width, act_layer=nn.ReLU)

    def forward(self, query: Tensor, tokens: Tensor, events: Tensor) -> tuple[Tensor, Tensor]:
        query = query + self.cross(self.query_norm(query), events)  # eq. 6
        joint = torch.cat([query, tokens], 1)
        normed = self.joint_norm(joint)
        joint = joint + self.joint(normed, normed)  # eq. 7
        joint = joint + self.mlp(self.mlp_norm(joint))
        return joint[:, :1], joint[:, 1:]


class TemporalDecoder(nn.Module):
    """Decoder layers around one query that is handed from frame to frame. It starts as the identity."""

    def __init__(self, width: int, inner: int, depth: int, heads: int) -> None:
        super().__init__()
        self.start = nn.Parameter(0.02 * torch.randn(1, 1, inner))
        self.frame_in = nn.Linear(width, inner)
        self.events_in = nn.Sequential(nn.Linear(width, inner), nn.LayerNorm(inner))
        self.layers = nn.ModuleList(DecoderLayer(inner, heads) for _ in range(depth))
        # Equations 6 and 7 only add to the query, and videos are far longer than training clips.
        self.query_norm = nn.LayerNorm(inner)
        self.project = nn.Linear(inner, width)
        for parameter in self.project.parameters():
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor, events: Tensor, query: Tensor) -> tuple[Tensor, Tensor]:
        """Two (B, C, n, n) maps and the last query (B, 1, inner; zeros at first) -> map, next query."""
        tokens, context = self.frame_in(to_tokens(features)), self.events_in(to_tokens(events))
        query = query + self.start
        for layer in self.layers:
            query, tokens = layer(query, tokens, context)
        return features + to_map(self.project(tokens), features.shape[-1]), self.query_norm(query)
