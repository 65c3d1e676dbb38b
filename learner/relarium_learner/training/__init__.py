"""Fits networks on the labels of the training folds."""
