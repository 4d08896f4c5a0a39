"""What the results are written as: the overlay, result files and bags."""
