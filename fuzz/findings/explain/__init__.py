"""Explains a finding by experiment: what the compiler computed, why, and where in its source to look.

Start with explaining.py. What no experiment has shown is left unsaid.
"""
