"""The models, one to a file. They see integers only."""
