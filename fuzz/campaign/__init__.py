"""Generate, compare, confirm, save and shrink, on all cores, until the budget is spent."""
