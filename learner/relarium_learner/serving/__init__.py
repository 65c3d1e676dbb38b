"""Saves a trained model, and applies it to a database later."""
