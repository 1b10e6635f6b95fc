"""The models of learnloop: frames and arrays in, fitted objects and frames out."""
