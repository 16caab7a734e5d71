"""The algorithms. Each engine works on a `Program` and a box with no held input, and knows no lemma."""
