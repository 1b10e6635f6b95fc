"""How many subscribers remain, and what they are worth."""
