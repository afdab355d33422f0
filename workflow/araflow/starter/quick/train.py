"""Logistic regression on random Fourier features. An ordinary script, which knows nothing of araflow."""

import argparse
import json
from pathlib import Path

import numpy as np

parser = argparse.ArgumentParser()
parser.add_argument("--dim", type=int, default=16)
parser.add_argument("--lr", type=float, default=1.0)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", type=Path, default="metrics.json")
args = parser.parse_args()

rng = np.random.default_rng(args.seed)
points = rng.uniform(-2, 2, (2000, 2))
labels = np.where(np.sin(2 * points).prod(axis=1) + 0.1 * rng.normal(size=2000) > 0, 1, -1)
features = np.cos(points @ rng.normal(0, 2, (2, args.dim)) + rng.uniform(0, 2 * np.pi, args.dim))
train, test = np.split(labels[:, None] * features / np.sqrt(args.dim), 2)

weights = np.zeros(args.dim)
for _ in range(300):
    weights += args.lr * train.T @ (1 / (1 + np.exp(train @ weights))) / len(train)

margins = test @ weights
nll = np.logaddexp(0, -margins).mean()
args.out.write_text(
    json.dumps({"nll": nll, "accuracy": (margins > 0).mean(), "finite": bool(np.isfinite(nll))})
)
