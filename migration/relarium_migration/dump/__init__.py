"""Restores an untrusted SQL dump into the staging database."""
