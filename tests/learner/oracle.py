"""The Database Transformer as the thesis states it, on a `Network`'s weights.

Every layer computes every node that it has modules for, every edge gets its own projections and
its own attention, and each node aggregates in a loop. Nothing is trimmed, lifted or fused.
"""

import torch
from torch.nn import functional

from relarium_learner.blueprint.aggregation import AttentionSum, Mean


def oracle(network, batch):
    tables = batch.tables.tolist()
    embedded = {t: network.embedders[str(t)](cells) for t, cells in batch.cells.items()}
    states = {n: embedded[t][batch.places[n]] for n, t in enumerate(tables)}
    edges = torch.stack([batch.links, batch.senders, batch.receivers]).T.tolist()
    for layer in network.layers:
        states = {n: _encode(layer.pre_combinations[str(tables[n])], s) for n, s in states.items()}
        heard = {node: {} for node in states if str(tables[node]) in layer.post_combinations}
        for link, sender, receiver in edges:
            if receiver in heard:
                message = _attend(layer.combinations[str(link)], states[receiver], states[sender])
                heard[receiver].setdefault(link, []).append(message)
        for node, links in heard.items():
            update = sum(
                _aggregate(layer.combinations[str(link)].aggregation, torch.stack(messages))
                for link, messages in links.items()
            )
            heard[node] = _finish(layer.post_combinations[str(tables[node])], states[node], update)
        states = heard
    return network.head(torch.stack([states[seed] for seed in range(batch.reached[0])]))


def _encode(module, row):
    return _finish(module.finish, row, _attend(module, row, row))


def _attend(module, asker, sender):
    """Each is [columns, channels]. With one key there are no weights for queries and keys."""
    content = module.content(sender)
    values = content[:, -sender.size(1) :]
    queries, keys = (module.query(asker), content) if module.query else (asker, sender)
    attended = torch.zeros_like(asker)
    for head in range(module.heads):
        own = slice(head, asker.size(1), module.heads)
        parts = (part[None, :, own] for part in (queries, keys, values))
        attended[:, own] = functional.scaled_dot_product_attention(*parts)[0]
    return module.output(attended)


def _aggregate(aggregation, messages):
    if isinstance(aggregation, AttentionSum):
        return ((messages @ aggregation.direction).softmax(0)[..., None] * messages).sum(0)
    return messages.mean(0) if isinstance(aggregation, Mean) else messages.sum(0)


def _finish(module, row, update):
    row = module.norm(row + update)
    return module.second_norm(row + module.narrow(module.widen(row).relu()))
