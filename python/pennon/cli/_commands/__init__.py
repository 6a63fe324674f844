"""The commands. A docstring here is the text of `--help`, and the tests run its examples."""
