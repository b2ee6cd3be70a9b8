"""A module for each suite. Its `run` checks the answers first, and then adds figures to a table."""
