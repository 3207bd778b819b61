"""The planted bugs: a `@mutant` function for each, in a package for the command that it affects."""
