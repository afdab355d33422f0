"""Faster copies of a plain model, one for training and one for inference.

A copy has the same structure and weight names as the model, and shares the memory of its weights. Layers are
replaced by their exact class, so your own layers and subclasses stay as they are. The model must support
`copy.deepcopy`. Move it to its device and dtype before you make a copy.
"""

import copy
from collections.abc import Mapping
from typing import TypeVar

from torch import nn

from treeheap.accel import layers
from treeheap.lifting import LearnedLifting, Lifting
from treeheap.nn.layers import DotProducts
from treeheap.read import Attention, RecursiveRead
from treeheap.scored_read import ScoredRead
from treeheap.translation.translator import Translator

Model = TypeVar("Model", bound=nn.Module)
Replacements = Mapping[type[nn.Module], type[nn.Module]]

FOR_TRAINING: Replacements = {
    Attention: layers.TrainingAttention,
    RecursiveRead: layers.TrainingRecursiveRead,
    ScoredRead: layers.TrainingScoredRead,
    Translator: layers.TrainingTranslator,
}
FOR_INFERENCE: Replacements = {
    nn.Linear: layers.InferenceLinear,
    nn.Tanh: layers.InferenceTanh,
    DotProducts: layers.InferenceDotProducts,
    Lifting: layers.InferenceLifting,
    LearnedLifting: layers.InferenceLearnedLifting,
    RecursiveRead: layers.InferenceRecursiveRead,
    Translator: layers.InferenceTranslator,
}


def for_training(model: Model, replacements: Replacements = FOR_TRAINING) -> Model:
    """A copy with faster forward and backward passes. Training the copy trains `model`."""
    return _swapped(model, replacements, {id(parameter): parameter for parameter in model.parameters()})


def for_inference(model: Model) -> Model:
    """A copy for scoring and decoding, in eval mode and without gradients.

    It keeps rearranged copies of some weights, so make a new one after `model` has been trained further.
    """
    frozen = {id(each): nn.Parameter(each.detach(), requires_grad=False) for each in model.parameters()}
    return _swapped(model, FOR_INFERENCE, frozen).eval()


def _swapped(model: Model, replacements: Replacements, parameters: Mapping[int, nn.Parameter]) -> Model:
    # `deepcopy` takes the entries of its second argument as already copied, so these tensors are shared.
    result = copy.deepcopy(model, {**parameters, **{id(buffer): buffer for buffer in model.buffers()}})
    for layer in list(result.modules()):
        if faster := replacements.get(type(layer)):
            layer.__class__ = faster
            if set_up := getattr(faster, "set_up", None):
                set_up(layer)
    return result
