"""E-mails: writing them, and the one path that sends them."""
