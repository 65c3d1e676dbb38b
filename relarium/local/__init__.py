"""A dataset on the client's side: cached, split for a task, and written out."""
