"""One node's whole program as ONNX and C, for a device that has neither torch nor this package."""
