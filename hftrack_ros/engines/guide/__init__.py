"""Runs SAM 2.1 on a square crop: the guide that knows which object is the target."""
