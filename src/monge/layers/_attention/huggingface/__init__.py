"""The attention layers inside models of Hugging Face Transformers."""
