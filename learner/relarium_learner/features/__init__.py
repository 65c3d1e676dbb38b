"""Propositionalisation: a database becomes one table, with a row for each target row."""
