"""The Database Transformer and `sage` as the thesis states them, on a `Network`'s weights.

Every layer computes every node that it has weights for, every edge gets its own projections and
its own attention, and each node aggregates in a loop. Nothing is trimmed, lifted or fused.
"""

from functools import cache

import torch
from torch.nn import functional

from relarium_learner.blueprint.aggregation import AttentionSum, Mean
from relarium_learner.blueprint.combination import SageConv
from relarium_learner.sampling.plan import make_plan


def oracle(network, batch):
    _matrix.cache_clear()
    tables, plain = batch.tables.tolist(), make_plan(batch, network.layout, is_lifted=False)
    embedded = network.embedder(plain.cells, plain.inputs).split()
    states = {node: embedded[table][batch.places[node]] for node, table in enumerate(tables)}
    edges = torch.stack([batch.links, batch.senders, batch.receivers]).T.tolist()
    for layer in network.layers:
        pre, combination, post = layer.pre_combination, layer.combination, layer.post_combination
        is_sage = isinstance(combination, SageConv)
        before, tell, after = (_norm, _project, _root) if is_sage else (_encode, _cross, _finish)
        states = {node: before(pre, tables[node], row) for node, row in states.items()}
        heard = {node: {} for node in states if post.forms.columns[tables[node]]}
        for link, sender, receiver in edges:
            if receiver in heard:
                message = tell(combination, link, states[receiver], states[sender])
                heard[receiver].setdefault(link, []).append(message)
        for node, links in heard.items():
            update = sum(_aggregate(combination, k, torch.stack(told)) for k, told in links.items())
            heard[node] = after(post, tables[node], states[node], update)
        states = heard
    return network.head(torch.stack([states[seed] for seed in range(batch.reached[0])]))


@cache
def _matrix(module, key):
    return module.matrix(key)


def _linear(module, key, cells):
    matrix = _matrix(module, key)
    return cells @ matrix[:-1] + matrix[-1] if module.maps.has_bias else cells @ matrix


def _attend(queries, contents, heads):
    """With one key there are no weights for queries and keys, and any would do."""
    channels = queries.size(1)
    keys = contents[:, -2 * channels : -channels] if len(contents) > 1 else contents
    attended = torch.zeros_like(queries)
    for head in range(heads):
        parts = (part[None, :, head::heads] for part in (queries, keys, contents[:, -channels:]))
        attended[:, head::heads] = functional.scaled_dot_product_attention(*parts)[0]
    return attended


def _encode(module, table, row):
    contents = _linear(module.content, table, row)
    mixed = _attend(contents[:, : row.size(1)], contents, module.heads)
    return _finish(module.finish, table, row, _linear(module.output, table, mixed))


def _cross(module, link, receiver, sender):
    queries = _linear(module.query, link, receiver) if len(sender) > 1 else receiver
    return _attend(queries, _linear(module.content, link, sender), module.heads)


def _aggregate(combination, link, messages):
    aggregation, weights = combination.aggregation, 1
    if isinstance(aggregation, AttentionSum):
        weights = (messages @ aggregation.directions[link]).softmax(0)[..., None]
    elif isinstance(aggregation, Mean):
        weights = 1 / len(messages)
    if not isinstance(combination, SageConv):
        messages = _linear(combination.output, link, messages)
    return (weights * messages).sum(0)


def _finish(module, table, row, update):
    row = functional.layer_norm(row + update, row.shape[1:], *module.first.weights[table])
    row = row + _linear(module.narrow, table, _linear(module.widen, table, row).relu())
    return functional.layer_norm(row, row.shape[1:], *module.second.weights[table])


def _norm(module, table, row):
    """In evaluation mode: trimming changes the statistics of a batch."""
    first, norm = sum(module.forms.columns[:table]), module.norm
    parts = (*norm.running.unbind(1), norm.scale, norm.shift)
    own = (part[first : first + len(row)].flatten() for part in parts)
    return functional.batch_norm(row.reshape(1, -1), *own).relu()


def _project(module, link, _, sender):
    return _linear(module.linear, link, sender)


def _root(module, table, row, update):
    return _linear(module.linear, table, row) + update
