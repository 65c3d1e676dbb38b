"""Reads live rows, as guest."""
