"""Training clips composed on the training device from photos and video frames, with simulated events."""
