"""Benchmark layouts, for training and evaluation alike."""
