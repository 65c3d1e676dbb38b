"""The models that the blueprint is made into (thesis 4.5).

Those on PyTorch Frame import it when they are made, since that takes seconds.
"""

from dataclasses import replace
from functools import partial

from relarium_learner.blueprint.aggregation import AttentionSum, Sum, SumOfLinks
from relarium_learner.blueprint.combination import AddMean, CrossAttention, SageConv
from relarium_learner.blueprint.embedder import Embedder, StackedNumbers
from relarium_learner.blueprint.head import FlatHead
from relarium_learner.blueprint.network import Blueprint
from relarium_learner.blueprint.part import per_table
from relarium_learner.blueprint.post_combination import FeedForwardNorm, Root
from relarium_learner.blueprint.post_embedder import PositionalEncoding, RectifiedNumbers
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
        embedder=partial(Embedder, channels=size.channels), head=partial(FlatHead, size=size)
    )


def dbformer(size: Size) -> Blueprint:
    """The Database Transformer, equation 4.2: FFN+Norm ∘ Sum ∘ Attn ∘ Cross-Attn ∘ Encoder."""
    return replace(
        mlp(size),
        pre_combination=partial(TransformerEncoder, heads=size.heads),
        combination=partial(CrossAttention, heads=size.heads, aggregation=AttentionSum),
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
        pre_combination=BatchNormRelu,
        combination=partial(SageConv, aggregation=Sum),
        link_aggregation=lambda forms, receivers: SumOfLinks(forms.reduced(), receivers),
        post_combination=Root,
    )


def saint(size: Size) -> Blueprint:
    """Equation 4.4: the Database Transformer, with SAINT's encoder."""
    encoder = partial(SaintEncoder, heads=size.heads)
    return replace(dbformer(size), post_embedder=RectifiedNumbers, pre_combination=encoder)


def trompt(size: Size) -> Blueprint:
    """Equation 4.5: Sum ∘ Sum ∘ AddMean, between Trompt's encoder and its decoder."""
    from relarium_learner.blueprint.tabular import TromptEncoder, trompt_decoder

    encoder = per_table(TromptEncoder)
    return replace(mlp(size), post_embedder=encoder, combination=AddMean, head=trompt_decoder)


def tabnet(size: Size) -> Blueprint:
    """Equation 4.7: Sum ∘ Sum ∘ AddMean ∘ TabNet-Encoder."""
    from relarium_learner.blueprint.tabular import TabNetEncoder

    return replace(
        mlp(size),
        embedder=partial(Embedder, channels=size.channels, numbers=StackedNumbers),
        pre_combination=per_table(TabNetEncoder),
        combination=AddMean,
    )


def tabtransformer(size: Size) -> Blueprint:
    """Equation 4.8: Sum ∘ Sum ∘ AddMean ∘ Transformer-Encoder, for the categories alone."""
    from relarium_learner.blueprint.tabular import TabTransformerEncoder

    encoder = per_table(partial(TabTransformerEncoder, heads=size.heads))
    return replace(tabnet(size), pre_combination=encoder)
