"""What a site knows: its datasets, boards, entries, jobs and tokens."""
