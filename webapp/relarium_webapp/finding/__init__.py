"""Search, facets and statistics over the catalogue."""
