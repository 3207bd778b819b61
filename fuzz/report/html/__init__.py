"""One self-contained page for a corpus or a class. Python builds what is shown, and templates lay it out."""
