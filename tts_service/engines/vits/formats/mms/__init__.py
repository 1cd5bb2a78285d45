"""MMS and other Hugging Face VITS checkpoints: reading their files, to run on the VITS engine."""
