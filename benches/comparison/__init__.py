"""The cases of `peers.py`, and what they share."""
