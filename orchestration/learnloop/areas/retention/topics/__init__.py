"""One module for each group of the questions in `findings.py`."""
