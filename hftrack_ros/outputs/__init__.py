"""What the pipeline's results become: the overlay, masks, result files and bags."""
