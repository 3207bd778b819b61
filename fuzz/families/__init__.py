"""Kernels with the access patterns of accelerator code, each with a NumPy model: `lanes` and `streams`."""
