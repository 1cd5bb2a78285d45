"""Three policies for choosing diffusion steps, compared on a simulated clock."""
