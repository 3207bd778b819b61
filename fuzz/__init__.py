"""Finds the bugs in a `.uir` compiler: generates programs, runs them, compares and reports."""
