"""Accounts of a model in plain words, for the terminal and for a web page."""
