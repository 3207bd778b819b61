"""Bugs in reading and checking a program, which every command meets."""
