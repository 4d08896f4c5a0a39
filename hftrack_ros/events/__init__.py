"""Events from bytes to voxel grids."""
