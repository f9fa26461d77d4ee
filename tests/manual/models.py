import pytest


def skip_without_models(text):
    """Some code downloads a pretrained model, which needs a network."""
    for model in ("distilbert/distilbert-base-uncased", "google-t5/t5-small"):
        if f'"{model}"' in text:
            try:
                pytest.importorskip("transformers").AutoConfig.from_pretrained(model)
            except OSError:
                pytest.skip(f"{model} cannot be fetched")
