"""Elbrächter and Petersen, Compositional Approximation Can Strictly Outperform Superpositional Approximation.

The statements are those of the preprint arXiv:2606.08727v1.
"""
