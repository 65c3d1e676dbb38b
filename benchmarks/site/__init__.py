"""The site under load, beside Datasette, and its pages on a large catalogue."""
