"""The CPU engine: the torch model exported to ONNX, quantised to int8 and run by ONNX Runtime."""
