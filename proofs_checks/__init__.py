"""Checkers for the statements of two papers, one file for each lemma or theorem."""
