"""The static rules, as tables that a dialect picks from."""
