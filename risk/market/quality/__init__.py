"""Screens histories for bad quotes, corrects those that are certain, and asks the user about the rest."""
