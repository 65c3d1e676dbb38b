"""The leak audit: the ways in which a database may give its target away."""

from relarium.audit.findings import audit

__all__ = ["audit"]
