"""The manual, as the site serves it."""
