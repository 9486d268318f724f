"""Emitters: takes that are worked out from settings, in stages of one module each."""
