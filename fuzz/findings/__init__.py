"""From a failure to a finding: confirm it, shrink it, tell it from other bugs, save it, and replay it."""
