"""Time widemargin beside its peers, at checked accuracy."""
