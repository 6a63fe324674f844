"""Backfills and merges: their arguments, their transforms and their progress."""
