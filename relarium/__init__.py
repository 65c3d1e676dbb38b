"""A relational-learning benchmark repository that anyone can host."""
