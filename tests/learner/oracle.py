"""The Database Transformer as the thesis states it, on a `Network`'s weights.

Every layer computes every row that it has modules for, every edge gets its own call of torch's
multi-head attention with its own projections, and each row aggregates in a loop.
"""

import torch
from torch.nn import functional


def oracle(network, graph, rows, edges, seeds):
    """`rows` lists each table's rows; `edges` and `seeds` hold positions in those lists."""
    states = {}
    for table, embedder in network.embedders.items():
        if table in rows:
            store = graph.data[table]
            states[table] = embedder(store.tf, store.degrees)[rows[table]]
    for layer in network.layers:
        encoded = {}
        for table, state in states.items():
            encoder = layer.pre_combinations[table]
            encoded[table] = _finish(encoder.finish, state, _attention(encoder, state, state))
        states = {}
        for table, own in encoded.items():
            if table not in layer.post_combinations:
                continue
            update = torch.zeros_like(own)
            for link, (senders, receivers) in edges.items():
                if link.receiver == table:
                    cross = layer.combinations[link.name]
                    messages = _attention(cross, own[receivers], encoded[link.sender][senders])
                    received = [messages[receivers == row] for row in range(len(own))]
                    update = update + torch.stack([_aggregate(cross, m) for m in received])
            states[table] = _finish(layer.post_combinations[table], own, update)
    return network.head(states[graph.target][seeds])


def _attention(module, queries, keys):
    attended, _ = functional.multi_head_attention_forward(
        *(part.transpose(0, 1) for part in (queries, keys, keys)),
        embed_dim_to_check=queries.size(-1),
        num_heads=module.heads,
        in_proj_weight=torch.cat([module.query.weight, module.key.weight, module.value.weight]),
        in_proj_bias=torch.cat(
            [module.query.bias, torch.zeros_like(module.query.bias), module.value.bias]
        ),
        bias_k=None,
        bias_v=None,
        add_zero_attn=False,
        dropout_p=0.0,
        out_proj_weight=module.output.weight,
        out_proj_bias=module.output.bias,
    )
    return attended.transpose(0, 1)


def _aggregate(cross, messages):
    return (cross.aggregation.score(messages).softmax(0) * messages).sum(0)


def _finish(module, rows, update):
    rows = module.first_norm(rows + update)
    return module.second_norm(rows + module.feed_forward(rows))
