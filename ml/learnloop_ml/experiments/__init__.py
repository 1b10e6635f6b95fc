"""Whether a change helped, and whom. One engine serves a team's experiments and outreach's own."""
