"""Bags, aedat4 files, videos and image folders."""
