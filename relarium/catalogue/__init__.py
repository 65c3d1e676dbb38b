"""What a site knows: its datasets, boards, entries and tokens."""
