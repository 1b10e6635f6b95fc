"""Watches the input, the features and the published risks for what an operator should look into."""
