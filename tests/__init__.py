"""Tests, by area of the package."""
