"""Metrics, protocols, plots and benchmarks."""
