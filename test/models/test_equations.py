"""Each equation of the two papers' networks against a plain NumPy statement of it."""

import math

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from hftrack_ros.models.config import WaveConfig
from hftrack_ros.models.ffe import Fourier, FrequencyEnhancement
from hftrack_ros.models.head import decode
from hftrack_ros.models.hivit import HivitStem
from hftrack_ros.models.sid import DecoderLayer, TemporalDecoder
from hftrack_ros.models.wave import build_waves

C, N = 8, 6  # channels, and cells along a side


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def scrambled(module):
    """Without the zeros and ones that modules start from, which would hide mistakes."""
    for name, tensor in module.state_dict().items():
        if tensor.is_floating_point():
            tensor.copy_(
                torch.rand_like(tensor) + 0.5 if name.endswith("_var") else 0.3 * torch.randn_like(tensor)
            )
    return module.eval().requires_grad_(False)


def close(ours, plain):
    assert_allclose(ours.numpy(), plain, atol=2e-4)


def linear(layer, x):
    """A linear layer or a 1x1 convolution, on the last axis."""
    return x @ layer.weight.flatten(1).numpy().T + (0 if layer.bias is None else layer.bias.numpy())


def batch_norm(layer, x):
    scale = layer.weight.numpy() / np.sqrt(layer.running_var.numpy() + layer.eps)
    return (x - layer.running_mean.numpy()) * scale + layer.bias.numpy()


def layer_norm(layer, x):
    standard = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + layer.eps)
    return standard * layer.weight.numpy() + layer.bias.numpy()


def relu(x):
    return np.maximum(x, 0)


def gelu(x):
    return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def last(maps):
    """The first of a batch of maps, as (rows, columns, channels)."""
    return maps[0].permute(1, 2, 0)


@pytest.mark.parametrize("n", [5, 14, 16])
def test_hftrack_1_is_the_fft(n):
    features = torch.randn(2, 3, n, n)
    spectrum = np.fft.fft2(features.numpy().astype(float), norm="ortho")
    amplitude, phase = Fourier(n)(features)
    close(amplitude, abs(spectrum))
    close(torch.polar(amplitude, phase), spectrum)
    assert phase.abs().max() <= math.pi + 1e-6
    close(Fourier(n).inverse(amplitude, phase), features.numpy())


def test_real_bins_never_get_a_phase_of_minus_pi():
    phase = Fourier(16)(torch.randn(4, 64, 16, 16))[1][..., ::8, ::8]
    assert ((phase == 0) | (phase == torch.tensor(math.pi))).all()


@pytest.mark.parametrize("scale", [0, 1e-25, 1e-12, 1e-4])
def test_faint_features_have_tame_gradients(scale):
    frame, events = ((scale * torch.randn(1, C, N, N)).requires_grad_() for _ in range(2))
    scrambled(FrequencyEnhancement(C, 4, N))(frame, events).sum().backward()
    assert events.grad.abs().max() < 1e3


def test_hftrack_2_to_5_enhance_the_frame():
    ffe, frame, events = scrambled(FrequencyEnhancement(C, 4, N)), *torch.randn(2, 1, C, N, N)
    spectra = [
        np.fft.fft2(last(each).numpy().astype(float), axes=(0, 1), norm="ortho") for each in (frame, events)
    ]
    a_r, a_e = (abs(each) for each in spectra)
    p_r, p_e = (np.arctan2(each.imag.round(9) + 0.0, each.real) for each in spectra)
    j = sigmoid(linear(ffe.filter[2], relu(linear(ffe.filter[0], np.dstack([a_r, a_e])))))  # 2
    a = j * (a_r + a_e)  # 3
    p = linear(ffe.phase[2], relu(linear(ffe.phase[0], np.dstack([p_r, p_e]))))  # 4
    back = np.fft.ifft2(a * np.exp(1j * p), axes=(0, 1), norm="ortho").real
    close(last(ffe(frame, events)), linear(ffe.project, back) + last(frame).numpy())  # 5


def mha(attention, queries, context):
    q, k, v = (
        linear(attention.query, queries),
        linear(attention.key, context),
        linear(attention.value, context),
    )
    heads = zip(*(np.hsplit(each, attention.heads) for each in (q, k, v)), strict=True)
    return linear(
        attention.project, np.hstack([softmax(q @ k.T / q.shape[1] ** 0.5) @ v for q, k, v in heads])
    )


def test_hftrack_6_and_7_update_the_query_and_the_features():
    layer, query, features, events = (
        scrambled(DecoderLayer(C, 2)),
        torch.randn(1, 1, C),
        *torch.randn(2, 1, 9, C),
    )
    q, f, e = query[0].numpy(), features[0].numpy(), events[0].numpy()
    q = q + mha(layer.cross, layer_norm(layer.query_norm, q), e)  # 6
    normed = layer_norm(layer.joint_norm, np.vstack([q, f]))
    k = np.vstack([q, f]) + mha(layer.joint, normed, normed)  # 7
    both = k + linear(layer.mlp.fc2, relu(linear(layer.mlp.fc1, layer_norm(layer.mlp_norm, k))))
    close(torch.cat(layer(query, features, events), 1)[0], both)


def test_the_query_carries_earlier_events_and_stays_bounded():
    sid, features, events = scrambled(TemporalDecoder(C, 4, 3, 1)), *torch.randn(2, 1, C, N, N)
    earlier = torch.randn(1, C, N, N, requires_grad=True)
    query = sid(features, earlier, torch.zeros(1, 1, 4))[1]
    assert torch.autograd.grad(sid(features, events, query)[0].sum(), earlier)[0].any()
    query = query.detach()
    for _ in range(100):
        query = sid(features, events, query)[1]
    assert query.abs().max() < 3


@pytest.mark.parametrize("exclusive", [True, False])
def test_wdt_2_and_3_extract_phase_and_amplitude(exclusive):
    wave, features = (
        scrambled(build_waves(C, N * N, WaveConfig(exclusive=exclusive))),
        torch.randn(1, C, N, N),
    )
    e, m_p, m_a = last(features).numpy(), 1, 1
    if exclusive:
        first, norm, _, second, _ = wave.attention
        m_p = sigmoid(linear(second, relu(batch_norm(norm, linear(first, e.mean(2).ravel()))))).reshape(
            N, N, 1
        )
        m_a = 1 - m_p
    phase, amplitude = wave.extract(features)
    close(last(phase), relu(batch_norm(wave.phase[1], linear(wave.phase[0], m_p * e))))  # 2
    close(last(amplitude), linear(wave.amplitude, m_a * e))  # 3


def test_wdt_1_4_and_5_as_printed():
    wave, phase, amplitude = (
        scrambled(build_waves(C, N * N, WaveConfig(taps=None))),
        *torch.randn(2, 1, C, N, N),
    )
    t = (last(amplitude).numpy() * np.exp(1j * last(phase).numpy())).reshape(N * N, C)  # 1 and 4
    w_t, w_i = wave.real.weight.numpy(), wave.imaginary.weight.numpy()
    mixed = [sum(w_t[j, k] * t[k].real + w_i[j, k] * t[k].imag for k in range(N * N)) for j in range(N * N)]
    close(last(wave.mix(phase, amplitude)).flatten(0, 1), mixed)  # 5


def test_wdt_5_along_rows_and_columns():
    wave, phase, amplitude = (
        scrambled(build_waves(C, N * N, WaveConfig(taps=5))),
        *torch.randn(2, 1, 2 * C, N, N),
    )
    t = last(amplitude).numpy() * np.exp(1j * last(phase).numpy())
    mixed = np.zeros((N, N, 2 * C))
    for branch, (down, across) in enumerate([(0, 1), (1, 0)]):
        w_t, w_i = (each[branch].weight.view(C, 5).numpy() for each in (wave.real, wave.imaginary))
        own = slice(branch * C, branch * C + C)
        for row, column, tap in np.ndindex(N, N, 5):
            y, x = row + down * (tap - 2), column + across * (tap - 2)
            if 0 <= y < N and 0 <= x < N:
                mixed[row, column, own] += w_t[:, tap] * t[y, x, own].real + w_i[:, tap] * t[y, x, own].imag
    close(last(wave.mix(phase, amplitude)), mixed)


def test_wave_branches_are_blended_per_channel():
    wave, features, waves = (
        scrambled(build_waves(C, N * N, WaveConfig())),
        *torch.randn(1, 3 * C, N, N).split([C, 2 * C], 1),
    )
    e = last(features).numpy()
    branches = np.stack([*np.dsplit(last(waves).numpy(), 2), linear(wave.channel, e)])
    logits = linear(wave.blend[2], gelu(linear(wave.blend[0], branches.sum(0).mean((0, 1)))))
    blended = (softmax(logits.reshape(3, 1, 1, C), 0) * branches).sum(0)
    close(last(wave.merge(features, waves)), e + linear(wave.project, blended))


def test_hivit_stem_treats_each_patch_as_a_group_of_sub_tokens():
    stem, crop = scrambled(HivitStem(16, [0.0, 0.0])), torch.randn(1, 3, 32, 32)
    patch = crop[0, :, :16, 16:].numpy()  # the second token
    x = layer_norm(
        stem.norm, linear(stem.proj, patch.reshape(3, 4, 4, 4, 4).transpose(1, 3, 0, 2, 4).reshape(4, 4, 48))
    )
    for block, merge in stem.stages[:2], stem.stages[2:]:
        x = x + linear(block.mlp.fc2, gelu(linear(block.mlp.fc1, layer_norm(block.norm2, x))))
        x = np.dstack([x[0::2, 0::2], x[1::2, 0::2], x[0::2, 1::2], x[1::2, 1::2]])
        x = linear(merge.reduction, layer_norm(merge.norm, x))
    close(stem(crop)[0, 1], x[0, 0])


def test_a_cell_decodes_without_a_half_cell_shift():
    maps = torch.zeros(1, 5, 4, 4)
    maps[0, :, 1, 2] = torch.tensor([math.log(3), 0.5, -0.25, 0, -math.log(3)])
    scores, boxes = decode(maps)
    close(scores[0, 1, 2], 0.75)
    close(boxes[0, 1, 2], [2.5 / 4, 0.75 / 4, 0.5, 0.25])
