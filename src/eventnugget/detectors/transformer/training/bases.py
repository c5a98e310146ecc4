"""What training starts from: a Hugging Face encoder or one of our own models, and the settings that suit it."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np
import onnx
import torch
from safetensors import SafetensorError

from eventnugget.detectors.loading import open_files, read_base
from eventnugget.detectors.manifest import Files, Manifest
from eventnugget.detectors.transformer import migration
from eventnugget.detectors.transformer.arguments import RoleScheme
from eventnugget.detectors.transformer.design import TYPE_SPACE_FILE
from eventnugget.detectors.transformer.embeddings import TOKENIZER_FILE, Embeddings
from eventnugget.detectors.transformer.model import TransformerModel
from eventnugget.detectors.transformer.settings import TransformerSettings
from eventnugget.detectors.transformer.training.layers import Weights
from eventnugget.detectors.transformer.triggers import TriggerScheme
from eventnugget.errors import InputError

_USUAL_WINDOW = 96
_USUAL_ARGUMENT_LAYERS = 2
_MOST_WEIGHTS_OF_A_SMALL_BASE = 15_000_000
_RATE_FACTOR_IF_PRUNED = 2.5
"""With so few weights, each has further to go."""
_TEXTS_AT_ONCE = 1024

_FAMILIES = ("bert", "roberta", "xlm-roberta", "modernbert")
_BERT_LAYER = {
    "attention.self.query": "q_proj",
    "attention.self.key": "k_proj",
    "attention.self.value": "v_proj",
    "attention.output.dense": "o_proj",
    "attention.output.LayerNorm": "attention_norm",
    "intermediate.dense": "up_proj",
    "output.dense": "down_proj",
    "output.LayerNorm": "mlp_norm",
}
# A module that is listed with several names is cut into equal parts.
_MODERNBERT_LAYER = {
    "attn_norm": "attention_norm",
    "attn.Wqkv": "q_proj k_proj v_proj",
    "attn.Wo": "o_proj",
    "mlp_norm": "mlp_norm",
    "mlp.Wi": "gate_proj up_proj",
    "mlp.Wo": "down_proj",
}


@dataclass(frozen=True, kw_only=True)
class Base:
    """Weights are named as in `Network` and in its layers, whatever they were read from."""

    tokenizer: bytes
    weights: Weights
    """Those outside the encoder's layers."""
    layers: list[Weights]
    head_width: int
    epsilon: float
    most_tokens: int
    activation: str = "gelu"
    full_layers: int | None = None
    """This and the rest are known only for a model of our own."""
    scheme: TriggerScheme | None = None
    roles: RoleScheme | None = None
    argument_layers: Sequence[Weights] = ()

    @property
    def is_small(self) -> bool:
        return sum(w.numel() for layer in self.layers for w in layer.values()) <= _MOST_WEIGHTS_OF_A_SMALL_BASE


def load_base(settings: TransformerSettings) -> Base:
    if layers := read_base(settings.base):
        return _from_model(Path(settings.base), *layers[0])
    return _from_pretrained(settings.base, settings.window or _USUAL_WINDOW)


def suited_to(base: Base, settings: TransformerSettings) -> TransformerSettings:
    """The settings with a value wherever the user gave none, or an error if the base cannot follow them.

    A small base needs all its layers. A larger one trains in nearly half the time with its lowest third
    frozen and its highest third above the gate.
    """
    depth, width = len(base.layers), base.weights["embeddings"].shape[1]
    window = settings.window or (base.most_tokens if base.scheme else _USUAL_WINDOW)
    if base.most_tokens < window:
        raise InputError(f"{settings.base} reads at most {base.most_tokens} tokens; choose a smaller --window")
    if depth < 2:
        raise InputError(f"{settings.base} has only one layer; choose a deeper encoder")
    for name in ("frozen_layers", "full_layers", "argument_layers"):
        if (getattr(settings, name) or 0) > depth:
            raise InputError(f"{settings.base} has {depth} layers; give --{name.replace('_', '-')} no more than that")
    spared = 0 if base.is_small else depth // 3
    full = min(settings.full_layers or base.full_layers or depth - spared, depth - 1)
    frozen = min(spared, full - 1) if settings.share_kept == 1 else 0  # a frozen layer cannot be pruned
    argument_layers = len(base.argument_layers) if base.roles else _USUAL_ARGUMENT_LAYERS
    is_pruned = len(base.layers[0]["q_proj.weight"]) < width
    rate = min(2e-4, 2e-4 * (384 / width) ** 1.3) * (_RATE_FACTOR_IF_PRUNED if is_pruned else 1)
    return replace(
        settings,
        window=window,
        full_layers=full,
        frozen_layers=frozen if settings.frozen_layers is None else settings.frozen_layers,
        argument_layers=argument_layers if settings.argument_layers is None else settings.argument_layers,
        learning_rate=settings.learning_rate or rate,
    )


def below(prefix: str, weights: Weights) -> Weights:
    return {name.removeprefix(prefix): weight for name, weight in weights.items() if name.startswith(prefix)}


def sentence_vectors(name: str, texts: list[str]) -> torch.Tensor:
    """What a sentence encoder makes of each text: the mean of its last states, at length 1."""
    tokenizer, encoder = _pretrained(name)
    encoder, sums = encoder.to(training_device()), []
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        inputs = tokenizer(texts[start : start + _TEXTS_AT_ONCE], padding=True, return_tensors="pt").to(encoder.device)
        with torch.no_grad():
            sums.append((encoder(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(dim=1))
    return torch.nn.functional.normalize(torch.cat(sums)).cpu()


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def _from_model(folder: Path, manifest: Manifest, files: Files) -> Base:
    model = open_files(folder, manifest, files)
    if not isinstance(model, TransformerModel):
        raise InputError(f"{folder}: a {model.manifest.architecture} model; --base takes a transformer")
    design = model.design
    graphs = [onnx.load_from_string(content).graph for name, content in files.items() if name.endswith(".onnx")]
    if any(tensor.external_data for graph in graphs for tensor in graph.initializer):
        raise InputError("the base's graph names other files; give a model that `eventnugget train` wrote")
    tensors = {name: tensor for graph in graphs for name, tensor in _named_tensors(graph).items()}
    if shapes := design.shapes:
        embeddings = Embeddings.from_files(files)
        tensors["embeddings"] = embeddings.vectors(range(len(embeddings.table)))
    else:
        tensors, shapes = migration.tensors_of(graphs[0], tensors)
    if TYPE_SPACE_FILE in files:
        tensors |= np.load(io.BytesIO(files[TYPE_SPACE_FILE]), allow_pickle=False)
    weights = {
        name: torch.tensor(tensor, dtype=torch.float32) for name, tensor in tensors.items() if tensor.dtype.kind == "f"
    }

    def layers(part: str, count: int) -> list[Weights]:
        return [below(f"{part}.{number}.", weights) for number in range(count)]

    return Base(
        tokenizer=files[TOKENIZER_FILE],
        weights=weights,
        layers=layers("lower", shapes.lower_layers) + layers("upper", shapes.upper_layers),
        head_width=shapes.head_width,
        epsilon=shapes.epsilon,
        most_tokens=design.window,
        activation=shapes.activation,
        full_layers=shapes.lower_layers,
        scheme=model.scheme,
        roles=RoleScheme.of(design.arguments) if design.arguments else None,
        argument_layers=layers("arguments.layers", shapes.argument_layers),
    )


def _named_tensors(graph: onnx.GraphProto) -> dict[str, Any]:
    """A graph's tensors by name, with the weights that are stored in int8 as floats again."""
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    quantized = [name.removesuffix(".int8") for name in stored if name.endswith(".weight.int8")]
    return stored | {
        name: (stored[f"{name}.int8"] * stored[f"{name}.scales"]).T.copy() * stored.get(f"{name}.factors", 1)
        for name in quantized
    }


def _from_pretrained(name: str, window: int) -> Base:
    tokenizer, encoder = _pretrained(name)
    config = encoder.config
    is_modern = config.model_type == "modernbert"
    weights, layers = _modernbert(encoder, window) if is_modern else _bert(encoder)
    return Base(
        tokenizer=tokenizer.backend_tokenizer.to_str().encode(),
        weights={name.replace("embeddings.weight", "embeddings"): weight for name, weight in weights.items()},
        layers=layers,
        head_width=config.hidden_size // config.num_attention_heads,
        epsilon=config.norm_eps if is_modern else config.layer_norm_eps,
        most_tokens=config.max_position_embeddings if is_modern else len(weights["positions"]),
    )


def _pretrained(name: str) -> tuple[Any, Any]:
    """The tokenizer and the encoder."""
    import transformers  # slow to import, and not needed to go on from a model of our own

    # Otherwise it reports at length on the pretraining heads, which are meant to be left behind.
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        is_modern = config.model_type == "modernbert"
        if (
            config.model_type not in _FAMILIES
            or (config.hidden_activation if is_modern else config.hidden_act) != "gelu"
        ):
            raise InputError(
                f"{name} is a {config.model_type} model; choose a BERT, RoBERTa, XLM-R or ModernBERT encoder with GELU"
            )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        encoder, loading = transformers.AutoModel.from_pretrained(
            name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
        )
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError, SafetensorError, UnpicklingError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{name}: cannot load this encoder ({cause}); check the name, its files and the connection"
        ) from error
    # `transformers` makes up random weights and an empty vocabulary for what it does not find.
    if missing := sorted(key for key in loading["missing_keys"] if not key.startswith("pooler.")):
        raise InputError(f"{name}: its weights lack {missing[0]}; save the whole encoder with save_pretrained")
    if not len(tokenizer.all_special_ids) < len(tokenizer) <= config.vocab_size:
        raise InputError(
            f"{name}: its tokenizer has {len(tokenizer)} tokens, and its weights {config.vocab_size}; "
            "save the encoder's own tokenizer with it"
        )
    return tokenizer, encoder


def _bert(encoder: Any) -> tuple[Weights, list[Weights]]:
    config, state = encoder.config, encoder.state_dict()
    first = 0 if config.model_type == "bert" else config.pad_token_id + 1  # RoBERTa counts from after its padding id
    positions = state["embeddings.position_embeddings.weight"][first:]
    weights = {
        **_renamed(state, {"embeddings.word_embeddings": "embeddings", "embeddings.LayerNorm": "embedding_norm"}),
        "positions": positions + state["embeddings.token_type_embeddings.weight"][0],
    }
    return weights, [
        _renamed(below(f"encoder.layer.{n}.", state), _BERT_LAYER) for n in range(config.num_hidden_layers)
    ]


def _modernbert(encoder: Any, window: int) -> tuple[Weights, list[Weights]]:
    config, state = encoder.config, encoder.state_dict()
    positions = torch.arange(min(window, config.max_position_embeddings))
    layers: list[Weights] = []
    for number, kind in enumerate(config.layer_types):
        cosines, sines = encoder.rotary_emb(torch.zeros(1), positions[None], kind)
        reach = config.sliding_window if kind == "sliding_attention" else config.max_position_embeddings
        layer = _renamed(below(f"layers.{number}.", state), _MODERNBERT_LAYER)
        layers.append({**layer, "angles": torch.atan2(sines[0], cosines[0]), "reach": torch.tensor(reach)})
    names = {"embeddings.tok_embeddings": "embeddings", "embeddings.norm": "embedding_norm", "final_norm": "last_norm"}
    return _renamed(state, names), layers


def _renamed(state: Weights, names: dict[str, str]) -> Weights:
    return {
        f"{ours}.{kind}": part
        for theirs, parts in names.items()
        for kind, weight in below(f"{theirs}.", state).items()
        for ours, part in zip(parts.split(), weight.chunk(len(parts.split())), strict=True)
    }
