"""What the terminal and notebooks show of values and tables."""
