"""The planted bugs: a function of a `Site` for each mutant, in a package for the command that it affects."""
