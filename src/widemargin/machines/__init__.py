"""From arrays to a fitted function: formulations, classes, and the expansion that predicts."""
