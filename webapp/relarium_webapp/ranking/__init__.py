"""Turns entries into standings: on one board, and across all of them."""
