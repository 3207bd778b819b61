"""What a program means, as SMT-LIB text. Nothing here loads Z3: `fuzz.prover` puts the questions to it."""
