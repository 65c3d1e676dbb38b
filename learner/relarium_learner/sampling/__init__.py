"""Draws the rows around a batch of seeds, and plans what each layer computes of them."""
