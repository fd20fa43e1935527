"""The jobs that have a target. Each suite is a function from a size to rows."""

import gzip
import lzma
import os
import shutil
from pathlib import Path

from benchmarks.corpora import MB, Corpus, data_folder
from benchmarks.jobs import Job, Row, Run

TEXTBOOK = "textbook-pairs-combiner"
SMALLEST = 10_000
BUDGET_GIB = 2
TAKES = 5
ALGORITHMS = ("multinomial", "complement", "bernoulli", "logistic", "nbsvm")


def naive_bayes_job(size: int) -> Job:
    return Job("classify", {"train": Corpus(size), "input": Corpus(size // 2, seed=2)})


def counts_job(size: int) -> Job:
    """Pruned words are dropped, as that is the only rule that GloVe has."""
    flags = {"window": 5, "min_count": 5, "pruned_words": "drop", "measures": "none"}
    return Job("cooccur", {"input": Corpus(size, "txt"), **flags})


def top_k_job(size: int) -> Job:
    return counts_job(size).but(measures="relative_frequency,pmi", top_k=50)


def logistic_job(size: int) -> Job:
    """Training, and just enough classifying to know the accuracy."""
    return naive_bayes_job(size).but(input=Corpus(size // 50, seed=2), algorithm="logistic")


def vocabulary_job(size: int) -> Job:
    return Job("train", {"input": Corpus(terms=size // 10)})


def _reference(stem: str) -> Path:
    """A reference file, decompressed into the data folder so that every tool can read it."""
    if "REFERENCE_DATA" not in os.environ:
        raise SystemExit("The suites on real text need REFERENCE_DATA to name the data folder.")
    source = next(Path(os.environ["REFERENCE_DATA"]).glob(f"{stem}.*"))
    path = data_folder() / source.stem
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f"_{path.name}")
        opener = {".gz": gzip.open, ".xz": lzma.open}[source.suffix]
        with opener(source, "rb") as packed, open(draft, "wb") as plain:  # type: ignore[operator]
            shutil.copyfileobj(packed, plain)
        draft.rename(path)
    return path


def _real_job(name: str) -> Job:
    train, test = (_reference(f"labelled/{name}.{p}") for p in ("train", "test"))
    return Job("classify", {"train": train, "input": test})


def start_up(_: int) -> list[Row]:
    return [
        Row("The bundled sample", Job("classify", {"runner": "DirectRunner"}), max_seconds=3),
        Row("Naive Bayes on 10 kB", naive_bayes_job(SMALLEST)),
        Row("Co-occurrence on 10 kB", counts_job(SMALLEST)),
    ]


def naive_bayes(size: int) -> list[Row]:
    peers = {"duckdb": 2, "sklearn": 12, "spark": 15}
    job = naive_bayes_job(size)
    return [Row("Train, then classify half as much", job, peers=peers, patience=17)]


def naive_bayes_real(_: int) -> list[Row]:
    peers = dict.fromkeys(["duckdb", "sklearn", "spark"])
    names = {"IMDB": "imdb", "20 Newsgroups": "20news"}
    return [Row(title, _real_job(name), peers=peers) for title, name in names.items()]


def cooccurrence(size: int) -> list[Row]:
    counts, sample = counts_job(size), counts_job(min(size, MB))
    stripes = Run(counts)
    return [
        Row("Counts", counts, peers={"duckdb": 3, "glove": 5, TEXTBOOK: 100}, sample=sample),
        Row("Two measures, top 50", top_k_job(size), baseline=(stripes, 1.5)),
        Row(
            "Counts by pairs",
            counts.but(method="pairs"),
            peers={TEXTBOOK: 20},
            sample=sample.but(method="pairs"),
            baseline=(stripes, None),
        ),
    ]


def cooccurrence_real(_: int) -> list[Row]:
    text = _reference("text/imdb-100k")
    job = counts_job(0).but(input=text, tokenizer="whitespace", lowercase=False)
    return [Row("100,000 IMDB reviews", job, peers={"duckdb": 1.5, "glove": 3})]


def logistic(size: int) -> list[Row]:
    peers = {"sklearn": 3, "sklearn-forked": None, "fasttext": 2}
    return [Row("Five passes", logistic_job(size), peers=peers, max_gib=BUDGET_GIB)]


def logistic_real(_: int) -> list[Row]:
    peers = dict.fromkeys(["sklearn", "fasttext"])
    return [
        Row("20 Newsgroups, logistic", _real_job("20news").but(algorithm="logistic"), peers=peers),
        Row(
            "IMDB, nbsvm, bigrams", _real_job("imdb").but(algorithm="nbsvm", ngrams=2), peers=peers
        ),
    ]


def memory(size: int) -> list[Row]:
    def classify(size: int) -> Job:
        documents = Corpus(4 * size, seed=2, rare=size // 10)
        return Job("classify", {"model": vocabulary_job(size), "input": documents})

    train, tenth = vocabulary_job, size // 10
    giant = naive_bayes_job(tenth).but(input=Corpus(3 * size, "record.tsv", seed=2))
    labels = naive_bayes_job(tenth).with_corpora(labels=1000)
    terms = Job("cooccur", {"input": Corpus(form="txt", terms=size // 20), "method": "pairs"})
    jobs = {
        f"Train a model of {tenth:,} terms": (train(size), (Run(train(tenth)), 12)),
        "Classify with that model": (classify(size), (Run(classify(tenth)), 12)),
        **{f"One giant document, {a}": (giant.but(algorithm=a), None) for a in ALGORITHMS},
        **{f"1,000 labels, {a}": (labels.but(algorithm=a), None) for a in ALGORITHMS},
        "A large matrix (window 15)": (counts_job(size).but(window=15), None),
        f"Pairs of {size // 20:,} terms": (terms.but(window=1), None),
    }
    return [Row(n, job, baseline=base, max_gib=BUDGET_GIB) for n, (job, base) in jobs.items()]


def formats(size: int) -> list[Row]:
    tsv = naive_bayes_job(size)
    rows = [Row(form, tsv.with_corpora(form=form)) for form in ("csv", "jsonl", "parquet")]
    rows.append(Row("txt", tsv.but(input=tsv.flags["input"].but(form="txt"))))
    return [Row(r.name, r.job, baseline=(Run(tsv), 2), max_gib=BUDGET_GIB) for r in rows]


def show(size: int) -> list[Row]:
    matrix, model = counts_job(size), vocabulary_job(size // 10)
    jobs = {
        "--term, the commonest of a matrix": {"result": matrix, "term": "ti"},
        "--term of a model": {"result": model, "term": "ti"},
        "--explain": {"result": model, "explain": "kojyfa cavytu se zyjiso ti cu toopane dirao"},
    }
    return [Row(name, Job("show", flags), max_seconds=2) for name, flags in jobs.items()]


HEADLINES = {"Naive Bayes": naive_bayes_job, "Co-occurrence": counts_job}


def workers(size: int) -> list[Row]:
    return [
        Row(f"{name}{suffix}", job, take=take)
        for take in range(1, TAKES + 1)
        for name, make in HEADLINES.items()
        for suffix, job in [
            (", start-up", make(SMALLEST)),
            (", one worker", make(size).but(direct_num_workers=1)),
            ("", make(size)),
        ]
    ]


def floor(size: int) -> list[Row]:
    return [
        row
        for name, make in HEADLINES.items()
        for row in (
            Row(f"{name}, start-up", make(SMALLEST)),
            Row(f"{name}, floor", make(size), "floor"),
            Row(name, make(size)),
        )
    ]


def terabyte(size: int) -> list[Row]:
    return [Row(name, make(size)) for name, make in HEADLINES.items()]
