"""Turns dumps and other sources into published datasets."""
