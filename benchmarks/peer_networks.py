"""Three published networks. Each takes frames (batch, 2, length), and returns a logit for each label."""

import math

import torch
from torch import nn
from torch.nn import functional


def _as_keras_starts(network):
    """The papers trained from Keras's initial weights, without which the recurrent layers learn far more slowly."""
    for module in network.modules():
        if isinstance(module, nn.Conv2d | nn.Linear):
            nn.init.xavier_uniform_(module.weight)
            if module.bias is not None:
                nn.init.zeros_(module.bias)
        elif isinstance(module, nn.RNNBase):
            for name, values in module.named_parameters():
                start = nn.init.zeros_ if "bias" in name else nn.init.orthogonal_
                (nn.init.xavier_uniform_ if "weight_ih" in name else start)(values)
                if isinstance(module, nn.LSTM) and "bias_ih" in name:
                    values.data.view(4, -1)[1] = 1  # the forget gate


class PetCgdnn(nn.Module):
    """Zhang, Luo, Xu and Luo, IEEE Communications Letters 25(10), 2021: a learnt turn, two convolutions, a GRU."""

    PUBLISHED = 71_871

    def __init__(self, length, num_labels):
        super().__init__()
        self.phase = nn.Linear(2 * length, 1)
        self.convolutions = nn.Sequential(nn.Conv2d(1, 75, (2, 8)), nn.ReLU(), nn.Conv2d(75, 25, (1, 5)), nn.ReLU())
        self.gru, self.out = nn.GRU(25, 128, batch_first=True), nn.Linear(128, num_labels)
        _as_keras_starts(self)
        nn.init.zeros_(self.phase.weight)  # at unit power, random weights would spin every frame by a random angle

    def forward(self, x):
        phase, i, q = self.phase(x.flatten(1)), x[:, 0], x[:, 1]
        turned = torch.stack([i * phase.cos() + q * phase.sin(), q * phase.cos() - i * phase.sin()], 1)
        return self.out(self.gru(self.convolutions(turned[:, None])[:, :, 0].transpose(1, 2))[0][:, -1]).float()


class Mcldnn(nn.Module):
    """Xu, Luo, Parr and Luo, IEEE Wireless Communications Letters 9(10), 2020: I, Q and IQ paths, then two LSTMs."""

    PUBLISHED = 406_199

    def __init__(self, length, num_labels):
        super().__init__()
        self.both, self.apart = nn.Conv2d(1, 50, (2, 8)), nn.Conv2d(50, 50, (1, 8))
        self.i, self.q = nn.Conv2d(1, 50, (1, 8)), nn.Conv2d(1, 50, (1, 8))
        self.joined, self.lstm = nn.Conv2d(100, 100, (2, 5)), nn.LSTM(100, 128, 2, batch_first=True)
        dense = [layer for _ in range(2) for layer in (nn.Linear(128, 128), nn.SELU(), nn.Dropout(0.5))]
        self.out = nn.Sequential(*dense, nn.Linear(128, num_labels))
        _as_keras_starts(self)

    def forward(self, x):
        x = x[:, None]
        causal = functional.pad(x, (7, 0))
        apart = torch.cat([self.i(causal[:, :, :1]), self.q(causal[:, :, 1:])], 2).relu()
        paths = self.both(functional.pad(x, (3, 4, 0, 1))), self.apart(functional.pad(apart, (3, 4)))
        sequence = self.joined(torch.cat(paths, 1).relu()).relu()[:, :, 0].transpose(1, 2)
        return self.out(self.lstm(sequence)[0][:, -1]).float()


class _ComplexNorm(nn.Module):
    """Whitens each complex channel's I and Q together (Trabelsi et al., 2018)."""

    def __init__(self, count):
        super().__init__()
        diagonal = torch.tensor([1.0, 1.0, 0.0])[:, None].repeat(1, count) / math.sqrt(2)
        self.gain, self.bias = nn.Parameter(diagonal.clone()), nn.Parameter(torch.zeros(2, count))
        self.register_buffer("running_var", diagonal)
        self.register_buffer("running_mean", torch.zeros(2, count))

    def forward(self, x):
        x = x.float().unflatten(1, (2, -1))[:, :, :, 0]
        mean = x.mean((0, 3)) if self.training else self.running_mean
        i, q = (x - mean[..., None]).unbind(1)
        moments = self.running_var
        if self.training:
            moments = torch.stack([(a * b).mean((0, 2)) for a, b in ((i, i), (q, q), (i, q))])
            self.running_mean.lerp_(mean.detach(), 0.1)
            self.running_var.lerp_(moments.detach(), 0.1)
        ii, qq, iq = moments[0] + 1e-4, moments[1] + 1e-4, moments[2]
        root = (ii * qq - iq * iq).sqrt()
        whiten = torch.stack([qq + root, ii + root, -iq]) / (root * (ii + qq + 2 * root).sqrt())
        for a, b, mixed in (whiten[..., None], self.gain[..., None]):
            i, q = a * i + mixed * q, mixed * i + b * q
        return (torch.stack([i, q], 1) + self.bias[..., None]).flatten(1, 2)[:, :, None]


class _LightBlock(nn.Module):
    """A separable convolution of stride 2, a channel shuffle, and channel attention."""

    def __init__(self):
        super().__init__()
        depthwise = nn.Conv2d(32, 32, (1, 5), (1, 2), (0, 2), groups=32, bias=False)
        self.convolution = nn.Sequential(depthwise, nn.Conv2d(32, 32, 1), nn.BatchNorm2d(32), nn.ReLU())
        self.attention = nn.Sequential(nn.Linear(32, 2), nn.ReLU(), nn.Linear(2, 32))

    def forward(self, x):
        x = self.convolution(x).unflatten(1, (2, 16)).transpose(1, 2).flatten(1, 2)
        return x * (self.attention(x.mean((2, 3))) + self.attention(x.amax((2, 3)))).sigmoid()[..., None, None]


class Ulcnn(nn.Module):
    """Guo et al., IEEE Internet of Things Journal 11(11), 2024: a complex convolution and six light blocks."""

    PUBLISHED = 9_751

    def __init__(self, length, num_labels):
        super().__init__()
        self.real, self.imag = nn.Conv2d(1, 16, (1, 5)), nn.Conv2d(1, 16, (1, 5))
        self.norm, self.blocks = _ComplexNorm(16), nn.ModuleList(_LightBlock() for _ in range(6))
        self.out = nn.Linear(32, num_labels)

    def forward(self, x):
        real, imag = self.real.weight, self.imag.weight
        weight = torch.cat([torch.cat([real, -imag], 1), torch.cat([imag, real], 1)])
        x = functional.conv2d(x[:, :, None], weight, torch.cat([self.real.bias, self.imag.bias]), padding=(0, 2))
        x, pooled = self.norm(x).relu(), []
        for block in self.blocks:
            x = block(x)
            pooled.append(x.mean((2, 3)))
        return self.out(sum(pooled[3:]))


class FromIf(nn.Module):
    """Mixes an image's real samples down to the I and Q that a peer takes, as our own image network does."""

    def __init__(self, length, carrier):
        super().__init__()
        angle = -2 * math.pi * carrier * torch.arange(length, dtype=torch.float64)
        self.register_buffer("mixer", torch.stack([angle.cos(), angle.sin()]).float(), persistent=False)

    def forward(self, x):
        return x.flatten(1)[:, None] * self.mixer


PEERS = {"PET-CGDNN": PetCgdnn, "MCLDNN": Mcldnn, "ULCNN": Ulcnn}


def published_count(network):
    """Count as Keras does, which includes the running statistics."""
    return sum(values.numel() for values in network.state_dict().values() if values.is_floating_point())
