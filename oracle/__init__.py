"""What a `.uir` program means. Pure: no processes and no randomness."""
