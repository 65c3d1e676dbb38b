"""Scores from the literature, shown beside a task's board and never ranked on it."""
