"""Compiles the kernels into the image, by running each kind of job on a few generated lines."""

import random
import sys
import tempfile
from pathlib import Path

from beam_pipelines.command import load

JOBS = (
    "wordcount --tokenizer=whitespace",
    "wordcount --token_pattern=[a-z]+",
    "classify --counts={counts}",
    "wordcount --tokenizer=alnum --output_format=tsv",
    "classify --train={input} --ngrams=2 --top_k=2",
    "classify --train={input} --algorithm=bernoulli --strategy=partial_scores",
    "classify --train={input} --algorithm=logistic --rounds=2",
    "classify --train={input} --algorithm=nbsvm --rounds=2",
    "cooccur --measures=pmi,llr --top_k=5 --min_count=2",
    "cooccur --weighting=harmonic",
    "cooccur --context=sentence",
    "cooccur --method=pairs",
)


def run(name: str, documents: Path, output: Path, *flags: str) -> None:
    paths = [f"--input={documents}", f"--output={output}"]
    if status := load(name).run([*flags, *paths, "--partitions=2"]):
        sys.exit(status)


def main() -> None:
    choose = random.Random(0).choices
    words = [f"Word{number}" for number in range(300)] + ["café", "日本語", "end."]
    lines = (f"{n}\tlabel{n % 3}\t{' '.join(choose(words, k=30))}\n" for n in range(300))
    with tempfile.TemporaryDirectory() as folder:
        documents = Path(folder, "documents.tsv")
        documents.write_text("".join(lines), encoding="utf-8")
        counts = Path(folder, "counts")
        counts.write_text("W=word1,Y=a\t1\nword2\tb=2\nY=a\t1\nY=b\t1\n", encoding="utf-8")
        for number, job in enumerate(JOBS):
            name, *flags = [word.format(input=documents, counts=counts) for word in job.split()]
            run(name, documents, Path(folder, str(number)), *flags, "--block_bytes=20000")
        # Large blocks are tokenized by a kernel of their own.
        documents.write_bytes(documents.read_bytes() * 200)
        run("wordcount", documents, Path(folder, "large"), "--block_bytes=30000000")


if __name__ == "__main__":
    main()
