"""A program and a predicate in, a smaller program out."""
