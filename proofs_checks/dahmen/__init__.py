"""Dahmen, Compositional Sparsity, Approximation Classes, and Parametric Transport Equations.

The statements are those of a preprint version.
"""
