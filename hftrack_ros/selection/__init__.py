"""Ways to choose a target without drawing a box: a click, or motion."""
