"""What measures a target: the matcher, the guide and the events."""
