"""What the adapters for Cartesia's and ElevenLabs' protocols share."""
