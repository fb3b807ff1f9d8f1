"""Compiled loops that compute kernel values a cache-sized tile at a time.

Only this layer knows how rows are stored.
"""
