"""Calling a transform that is Python code, on behalf of the engine's scheduler."""
