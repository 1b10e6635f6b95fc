"""Who will come back, and when to reach them."""
