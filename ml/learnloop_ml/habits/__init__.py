"""How habits form, and how they lead to contracts."""
