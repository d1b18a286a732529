"""A pretrained Hugging Face encoder, as the first part of the `accurate` network."""

import json
from typing import Any

import msgspec
import torch
from torch import Tensor, nn

from arcspan.errors import InputError
from arcspan.stages.pieces import PieceSpec

_SPARE_POSITIONS = 2  # RoBERTa's count from after its padding piece.


class Transformer(nn.Module):
    """From `pieces[window, place]` and their mask to a vector for each, window after window."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.width: int = model.config.hidden_size

    def forward(self, pieces: Tensor, mask: Tensor) -> Tensor:
        inputs = {"input_ids": pieces, "attention_mask": mask}
        if hasattr(self.model, "rotary_emb"):  # ONNX Runtime's rotation needs angles for every row.
            inputs["position_ids"] = torch.arange(pieces.shape[1], device=pieces.device).expand_as(pieces)
        vectors: Tensor = self.model(**inputs).last_hidden_state
        return vectors.flatten(0, 1)

    def description(self) -> str:
        """What `untrained` needs. It does not say where the encoder came from."""
        return json.dumps({key: value for key, value in self.model.config.to_dict().items() if key[0] != "_"})


def _without_code(settings: dict[str, Any]) -> dict[str, Any]:
    """The name of an implementation can be that of code on a hub."""
    return {
        key: _without_code(value) if isinstance(value, dict) else value
        for key, value in settings.items()
        if not key.startswith("_") and "implementation" not in key
    }


def untrained(description: bytes) -> Transformer:
    import transformers

    config = transformers.AutoConfig.for_model(**_without_code(msgspec.json.decode(description, type=dict[str, Any])))
    return Transformer(transformers.AutoModel.from_config(config, trust_remote_code=False, dtype=torch.float32))


def pretrained(name: str, window: int) -> tuple[Transformer, PieceSpec]:
    """From a folder or the Hugging Face hub. An encoder that brings code of its own is refused."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = transformers.AutoModel.from_pretrained(name, trust_remote_code=False, dtype=torch.float32)
        backend = tokenizer.backend_tokenizer
    except (OSError, ValueError, AttributeError) as error:
        raise InputError(f"the encoder cannot be loaded: {str(error).strip().splitlines()[0]}", name) from None
    if model.config.is_encoder_decoder:
        raise InputError("this model has a decoder; choose an encoder, such as FacebookAI/roberta-base", name)
    backend.no_padding()
    sample = backend.encode("a")
    is_special = sample.special_tokens_mask
    opening, closing = sample.ids[: is_special.index(0)], sample.ids[len(is_special) - is_special[::-1].index(0) :]
    room = getattr(model.config, "max_position_embeddings", 512) - len(opening + closing) - _SPARE_POSITIONS
    return Transformer(model), PieceSpec(
        backend.to_str(), opening, closing, tokenizer.pad_token_id or 0, min(window, room)
    )
