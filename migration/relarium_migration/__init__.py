"""Turns dumps and other sources into published datasets."""

import os

# Arrow's own allocator hoards freed pages for each thread. This must precede pyarrow's import.
os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
