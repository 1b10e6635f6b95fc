"""The settings that `learnloop init` drafts."""
