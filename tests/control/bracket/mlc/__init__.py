"""A compiler for the bracket dialect of .uir, weeks 1-3."""
