"""An optimising compiler for the classic .uir dialect, weeks 1-6."""
