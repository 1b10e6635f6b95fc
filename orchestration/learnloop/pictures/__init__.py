"""Each area's charts."""
