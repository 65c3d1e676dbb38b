"""Models on the table of features, and `auto`, which blends them."""
