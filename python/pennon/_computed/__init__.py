"""Computed columns: their definitions, refreshing them, and their status."""
