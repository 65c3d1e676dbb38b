"""Trains blueprint models on a live database."""
