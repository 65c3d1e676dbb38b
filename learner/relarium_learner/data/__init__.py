"""From tables of values to a graph of tensors: schema detection, encoding, graph."""
