"""Linear layers that let an untrained network pass its embeddings along unchanged.

Under random weights and biases, what tells rows apart fades with every hop, and training is slow
to find a signal that lies three hops away.
"""

from torch import nn


def identity_linear(channels: int) -> nn.Linear:
    layer = silent_linear(channels, channels)
    nn.init.eye_(layer.weight)
    return layer


def silent_linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def content_linear(channels: int, has_keys: bool) -> nn.Linear:
    """Gives attention's keys and values side by side, or the values alone."""
    layer = nn.Linear(channels, (1 + has_keys) * channels)
    nn.init.eye_(layer.weight[-channels:])
    nn.init.zeros_(layer.bias)
    return layer
