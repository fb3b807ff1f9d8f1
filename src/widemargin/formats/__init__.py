"""Files, read and written without scikit-learn."""
