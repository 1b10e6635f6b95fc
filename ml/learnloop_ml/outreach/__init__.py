"""Whom to contact, and whether it helped."""
