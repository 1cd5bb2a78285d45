"""Three ways to choose steps, tried on a real server and on a simulated clock."""
