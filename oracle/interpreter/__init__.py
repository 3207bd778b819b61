"""The NumPy interpreter. Every array has a leading axis of rows: one row for each input, or one for all."""
