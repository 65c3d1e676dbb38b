"""Reads live rows, with a guest's rights."""
