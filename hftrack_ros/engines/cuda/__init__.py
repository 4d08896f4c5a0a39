"""The CUDA engine: the torch model in half precision, replayed from CUDA graphs."""
