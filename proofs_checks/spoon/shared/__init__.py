"""The objects that the checkers of this paper compute with. No claim is made here."""
