"""The blueprint of Peleška (2024), section 4.2: its parts, and the models made of them."""
