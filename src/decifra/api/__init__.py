"""The functions that join the packages below into the jobs of a user."""
