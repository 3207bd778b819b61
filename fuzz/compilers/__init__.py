"""The compilers under test: outside commands, and the built-in one."""
