"""Opens a user's model from a file."""

import inspect
import io
from pathlib import Path
from typing import Any

from audit.core.errors import InputError, listed
from audit.core.files import read_bytes
from audit.core.user_code import IN_FILE, defined_in
from audit.models import boosters

PICKLES = (".pkl", ".pickle", ".joblib", ".sav", ".pt", ".pth", ".pt2")
SUFFIXES = (".skops", ".onnx", ".json", ".ubj", ".txt", ".lgb", *PICKLES)


def load_model_file(given: str, weights: Path | None, *, trusted: bool) -> Any:
    """An estimator, a torch module, a booster or a function."""
    if found := IN_FILE.fullmatch(given):
        return _with_weights(
            _built(defined_in(Path(found["path"]), found["name"]), given, weights), weights, trusted
        )
    path, suffix = Path(given), Path(given).suffix.lower()
    if suffix in (".py", ".safetensors") or weights:
        raise InputError("Name a torch model as --model FILE.py:NAME, and its weights as --weights FILE.")
    if suffix not in SUFFIXES:
        raise InputError(f"Cannot read the model {path}: its name must end in {listed(SUFFIXES)}.")
    content = read_bytes(path)
    if suffix in PICKLES:
        return _unpickled(content, path, trusted)
    if suffix == ".skops":
        from audit.models.skops_model import load_skops

        return load_skops(content, path, trusted=trusted)
    if suffix == ".onnx":
        from audit.models.onnx_model import load_onnx

        return load_onnx(path)
    return (boosters.load_xgboost if suffix in (".json", ".ubj") else boosters.load_lightgbm)(content, path)


def _unpickled(content: bytes, path: Path, trusted: bool) -> Any:
    if not trusted:
        raise InputError(
            f"{path} is in a format that can run any code when it is loaded. If you trust its source, add "
            "--trust-model. Otherwise ask for .skops or ONNX, or for the model's code with its --weights."
        )
    try:
        if path.suffix.lower() in (".pt", ".pth", ".pt2"):
            from audit.models.torch_files import load_whole

            return load_whole(content, path)
        import joblib

        return joblib.load(io.BytesIO(content))
    except InputError:
        raise
    except Exception as error:  # the file's own code can raise anything
        raise InputError(f"{path} failed to load: {type(error).__name__}: {error}") from error


def _built(named: Any, given: str, weights: Path | None) -> Any:
    """A class, or a function that needs no argument, builds the model."""
    if not (inspect.isclass(named) or inspect.isfunction(named)):
        return named
    try:
        inspect.signature(named).bind()
    except TypeError as error:
        if inspect.isclass(named):
            raise InputError(
                f"{given} needs arguments. Name a function that builds it without any."
            ) from error
        return named
    try:
        built, twin = named(), None if weights else named()
    except Exception as error:
        raise InputError(f"{given} failed: {type(error).__name__}: {error}") from error
    states = [model.state_dict().values() for model in (built, twin) if hasattr(model, "state_dict")]
    if len(states) == 2 and not all(a.equal(b) for a, b in zip(*states, strict=True)):
        raise InputError(
            f"{given} would be audited with random weights. Give the trained ones with --weights."
        )
    return built


def _with_weights(model: Any, weights: Path | None, trusted: bool) -> Any:
    if weights is None:
        return model
    from audit.models.torch_files import load_weights

    return load_weights(model, weights, trusted=trusted)
