"""The scene that `make demo` plays: drawn by this package, with simulated events and known truth."""
