name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  nox:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.10", "3.x"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install clang with its sanitizers, and OCaml
        if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes clang libclang-rt-dev ocaml-nox ocaml-dune
      - run: python -m pip install nox
      - run: python -m nox
      - name: Whole runs, which plain nox leaves out except on Windows
        if: runner.os != 'Windows'
        run: python -m nox -s slow -- tests/systems
