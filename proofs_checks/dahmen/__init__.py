"""Dahmen, Compositional Sparsity, Approximation Classes, and Parametric Transport Equations (a preprint version)"""
