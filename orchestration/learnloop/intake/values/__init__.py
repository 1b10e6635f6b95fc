"""Fields into typed, checked values."""
