"""The edits that shrinking tries. None need be sound: the oracle sees each result before the test does."""
