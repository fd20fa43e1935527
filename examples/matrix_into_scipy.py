"""Word vectors from a PPMI matrix: count with the command, factorize with SciPy."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.sparse.linalg import svds

from transforms import load_matrix

STORIES = Path(__file__).parent / "data/stories.txt"

with tempfile.TemporaryDirectory() as folder:
    flags = [f"--input={STORIES}", f"--output={folder}", "--min_count=2", "--measures=ppmi"]
    subprocess.run([sys.executable, "-m", "beam_pipelines.cooccur", *flags], check=True)
    matrix, terms = load_matrix(folder, value="ppmi")

left, singular_values, _ = svds(matrix, k=6, v0=np.ones(len(terms)))
vectors = left * singular_values
vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)

for word in ("king", "fox"):
    similarity = vectors @ vectors[list(terms).index(word)]
    nearest = [terms[row] for row in np.argsort(-similarity)[1:4]]
    print(f"{word} is like {', '.join(nearest)}")
