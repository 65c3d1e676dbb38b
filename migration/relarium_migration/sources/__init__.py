"""Finds and fetches sources: files, folders, archives, addresses and other servers."""
