"""Compares what a compiler does with what a judge says is right.

A `Command` takes a `Harness`, some `Case`s and a `Mode`, and gives each case an `Outcome`.
Start with command.py.
"""
