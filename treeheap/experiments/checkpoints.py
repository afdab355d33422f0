"""A trained translator as a folder: its weights, its tokeniser, and the settings that build it."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from safetensors.torch import load_model, save_model

from treeheap.experiments.settings import TranslationSettings
from treeheap.text.corpus import TOKENISER_FILE, Corpus
from treeheap.translation.translator import Translator

WEIGHTS_FILE = "model.safetensors"
SETTINGS_FILE = "settings.json"


class Checkpoint(NamedTuple):
    model: Translator
    settings: TranslationSettings
    corpus: Corpus  # its tokeniser alone


def save(folder: Path, model: Translator, settings: TranslationSettings, corpus: Corpus) -> None:
    save_model(model, str(folder / WEIGHTS_FILE))
    shutil.copy(corpus.folder / TOKENISER_FILE, folder)
    written = {"kind": type(settings).__name__, "settings": settings.model_dump(mode="json")}
    (folder / SETTINGS_FILE).write_text(json.dumps(written, indent=1), encoding="utf-8")


def load(folder: Path, kinds: Iterable[type[TranslationSettings]]) -> Checkpoint:
    """On the CPU, ready to score. A folder only picks among `kinds`, so it can bring no code of its own."""
    for name in WEIGHTS_FILE, TOKENISER_FILE, SETTINGS_FILE:
        if not (folder / name).is_file():
            raise ValueError(f"a checkpoint has a {name}, and this folder has none")
    written, known = (
        json.loads((folder / SETTINGS_FILE).read_bytes()),
        {kind.__name__: kind for kind in kinds},
    )
    if "kind" not in written or written["kind"] not in known:
        raise ValueError(f"the 'kind' in {SETTINGS_FILE} must be one of {', '.join(known)}")
    settings, corpus = known[written["kind"]].model_validate(written["settings"]), Corpus(folder)
    model = settings.build(corpus.vocabulary)
    load_model(model, folder / WEIGHTS_FILE)
    return Checkpoint(model.eval(), settings, corpus)
