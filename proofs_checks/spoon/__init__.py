"""Elbrächter and Petersen, Compositional Approximation Can Strictly Outperform Superpositional Approximation
(arXiv:2606.08727v1)
"""
