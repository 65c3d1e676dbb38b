"""Shares out the training that boards lack among learners, on leases that expire."""
