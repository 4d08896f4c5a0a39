"""Run a network fast."""
