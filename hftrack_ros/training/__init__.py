"""Samplers, synthetic clips, losses and the loop."""
