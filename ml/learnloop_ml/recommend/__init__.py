"""What each learner should see next."""
