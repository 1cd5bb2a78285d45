"""OmniVoice, a masked diffusion model that clones or designs a voice, run one step at a time."""
