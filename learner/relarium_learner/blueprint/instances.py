"""The models that the blueprint is made into (thesis 4.5).

Those on PyTorch Frame import it when they are made, since that takes seconds.
"""

from dataclasses import replace

from torch import nn

from relarium_learner.blueprint.aggregation import AttentionSum, Sum
from relarium_learner.blueprint.combination import AddMean, CrossAttention, SageConv
from relarium_learner.blueprint.embedder import (
    Categories,
    Embedder,
    LinearNumbers,
    StackedNumbers,
    followed,
)
from relarium_learner.blueprint.head import FlatHead
from relarium_learner.blueprint.network import Blueprint
from relarium_learner.blueprint.post_combination import FeedForwardNorm, Root
from relarium_learner.blueprint.post_embedder import PositionalEncoding, flatten
from relarium_learner.blueprint.pre_combination import (
    BatchNormRelu,
    SaintEncoder,
    TransformerEncoder,
)
from relarium_learner.blueprint.size import Size
from relarium_learner.data.meaning import PLAIN, Meaning


def mlp(size: Size) -> Blueprint:
    """The target's table alone."""
    return Blueprint(
        embedder=lambda shape: Embedder(shape, size.channels),
        head=lambda form, outputs: FlatHead(form, outputs, size),
    )


def dbformer(size: Size) -> Blueprint:
    """The Database Transformer, equation 4.2: FFN+Norm ∘ Sum ∘ Attn ∘ Cross-Attn ∘ Encoder."""
    return replace(
        mlp(size),
        pre_combination=lambda form: TransformerEncoder(form, size.heads),
        combination=lambda receiver, sender: CrossAttention(
            receiver, sender, size.heads, AttentionSum(size.channels)
        ),
        post_combination=FeedForwardNorm,
        is_averaging=True,
    )


def dbformer_text(size: Size) -> Blueprint:
    return replace(dbformer(size), meanings=PLAIN | {Meaning.TEXT})


def dbformer_time(size: Size) -> Blueprint:
    return replace(dbformer(size), meanings=PLAIN | {Meaning.TIMESTAMP})


def dbformer_full(size: Size) -> Blueprint:
    return replace(dbformer(size), meanings=PLAIN | {Meaning.TEXT, Meaning.TIMESTAMP})


def dbformer_positional(size: Size) -> Blueprint:
    return replace(dbformer(size), post_embedder=PositionalEncoding)


def sage(size: Size) -> Blueprint:
    """Equation 4.3: Sum ∘ Sum ∘ SAGEConv ∘ BatchNorm+ReLU, on flattened rows."""
    return replace(
        mlp(size),
        post_embedder=flatten,
        pre_combination=BatchNormRelu,
        combination=lambda _, sender: SageConv(sender, size.channels, Sum()),
        post_combination=lambda form: Root(form, size.channels),
    )


def saint(size: Size) -> Blueprint:
    """Equation 4.4: the Database Transformer, with SAINT's encoder."""
    return replace(
        dbformer(size),
        embedder=lambda shape: Embedder(shape, size.channels, followed(LinearNumbers, _relu)),
        pre_combination=lambda form: SaintEncoder(form, size.heads),
    )


def trompt(size: Size) -> Blueprint:
    """Equation 4.5: Sum ∘ Sum ∘ AddMean, between Trompt's encoder and its decoder."""
    from relarium_learner.blueprint.tabular import TromptEncoder, trompt_decoder

    numbers = followed(LinearNumbers, _shifted, _relu, nn.LayerNorm)
    categories = followed(Categories, nn.LayerNorm)
    return Blueprint(
        embedder=lambda shape: Embedder(shape, size.channels, numbers, categories),
        post_embedder=TromptEncoder,
        combination=AddMean,
        head=trompt_decoder,
    )


def tabnet(size: Size) -> Blueprint:
    """Equation 4.7: Sum ∘ Sum ∘ AddMean ∘ TabNet-Encoder."""
    from relarium_learner.blueprint.tabular import TabNetEncoder

    return replace(
        mlp(size),
        embedder=lambda shape: Embedder(shape, size.channels, StackedNumbers),
        pre_combination=lambda form: TabNetEncoder(form, size.channels),
        combination=AddMean,
    )


def tabtransformer(size: Size) -> Blueprint:
    """Equation 4.8: Sum ∘ Sum ∘ AddMean ∘ Transformer-Encoder, for the categories alone."""
    from relarium_learner.blueprint.tabular import TabTransformerEncoder

    return replace(tabnet(size), pre_combination=lambda f: TabTransformerEncoder(f, size.heads))


def _relu(_: int) -> nn.Module:
    return nn.ReLU()


def _shifted(channels: int) -> nn.Module:
    """Without a bias before it, a layer norm would keep only the sign of a number."""
    return nn.Linear(channels, channels)
