"""Every estimator, kernel, function and command, on data that nothing was tuned to."""
