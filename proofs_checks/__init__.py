"""Checkers for the statements of two papers.

The claims `PAPER.LABEL` and `PAPER.LABEL.PART` are in PAPER/LABEL.py; a run of equations shares a file such as
eq_6_10_to_6_19.py. A file may build on that of a statement which it uses, and on PAPER/shared.
"""
