"""The event source: what events show of a target in poor light, alone, and between frames."""
