"""The parts of `relarium learn`: what one job may use, how it runs, and how it is held."""
