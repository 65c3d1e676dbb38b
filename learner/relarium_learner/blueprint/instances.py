"""The models that the blueprint is made into."""

from relarium_learner.blueprint.aggregation import AttentionSum, sum_links
from relarium_learner.blueprint.combination import CrossAttention
from relarium_learner.blueprint.embedder import Embedder
from relarium_learner.blueprint.head import FlatHead
from relarium_learner.blueprint.network import Blueprint
from relarium_learner.blueprint.post_combination import FeedForwardNorm
from relarium_learner.blueprint.pre_combination import TransformerEncoder


def dbformer(channels: int = 32, heads: int = 2, dropout: float = 0.2) -> Blueprint:
    """The Database Transformer, equation 4.2: FFN+Norm ∘ Sum ∘ Attn ∘ Cross-Attn ∘ Encoder."""
    return Blueprint(
        embedder=lambda shape: Embedder(shape, channels, dropout),
        pre_combination=lambda: TransformerEncoder(channels, heads),
        combination=lambda: CrossAttention(channels, heads, AttentionSum(channels)),
        link_aggregation=sum_links,
        post_combination=lambda: FeedForwardNorm(channels),
        head=lambda columns, outputs: FlatHead(columns, channels, outputs, dropout),
    )
