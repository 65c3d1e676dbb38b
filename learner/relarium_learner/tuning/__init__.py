"""Searches a model's hyperparameters, apart for each tested fold (thesis 5.2)."""
