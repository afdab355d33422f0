"""Everything that exists only for speed. No model imports this package.

`swap.for_training` and `swap.for_inference` take a plain model, and return a copy that shares its weights and
has faster layers. `cuda_graph`, `seed_group` and `compiling` speed up whole training steps on a GPU. None of
this changes a result by more than rounding.
"""
