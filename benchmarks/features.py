"""Every feature, and inputs that nothing was tuned on, each beside the peers that can do it."""

from dataclasses import replace

from benchmarks.corpora import GB, MB, Corpus
from benchmarks.jobs import OURS, Job, Row
from benchmarks.suites import counts_job, logistic_job, naive_bayes_job, top_k_job

PATTERN = "[a-z]+"
# With a vocabulary of only a few thousand, GloVe's `cooccur` doubles the count of its first cell.
SMALLEST_FOR_GLOVE = 4 * MB
# On 1 GB the peers would take hours. Smaller sizes show that their results agree with ours.
PATIENCE = 1.25


def _row(name: str, job: Job, *peers: str, tool: str = OURS) -> Row:
    if "glove" in peers and job.flags["input"].size < SMALLEST_FOR_GLOVE:
        peers = tuple(peer for peer in peers if peer != "glove")
    return Row(f"{job.command}: {name}", job, tool, dict.fromkeys(peers))


def _classification(size: int) -> list[Row]:
    job, learner = naive_bayes_job(size), logistic_job(size)
    train, prose = Job("train", {"input": Corpus(size)}), job.with_corpora(style="prose")
    return [
        _row("default", job, "duckdb"),
        _row("library, tables", job, "duckdb", tool="library-tables"),
        _row("library, rows", job, "duckdb", tool="library-rows"),
        _row("complement", job.but(algorithm="complement"), "duckdb"),
        _row("bernoulli", job.but(algorithm="bernoulli"), "sklearn-forked"),
        _row("logistic", learner, "sklearn-forked", "fasttext"),
        _row("nbsvm", learner.but(algorithm="nbsvm"), "fasttext"),
        _row("partial scores", job.but(strategy="partial_scores"), "duckdb"),
        _row("top 3 labels", job.but(top_k=3)),
        _row("bigrams", job.but(ngrams=2), "duckdb"),
        _row("prose", prose, "duckdb"),
        *(
            _row(f"{name} tokens", prose.but(tokenizer=name), "duckdb")
            for name in ("whitespace", "alnum")
        ),
        _row("token pattern", prose.but(token_pattern=PATTERN), "duckdb"),
        _row("mostly non-ASCII", job.with_corpora(style="foreign"), "duckdb"),
        _row("Han", job.with_corpora(style="han")),
        _row("8-word documents", job.with_corpora(words=8), "duckdb"),
        _row("20,000-word documents", job.with_corpora(words=20_000), "duckdb"),
        _row("200 labels", job.with_corpora(labels=200), "sklearn-forked"),
        _row("5,000 files each", job.with_corpora(files=5_000), "duckdb"),
        *(
            _row(f"from {form}", job.with_corpora(form=form), "duckdb")
            for form in ("csv", "jsonl", "parquet", "tsv.gz")
        ),
        *(_row(f"to {form}", job.but(output_format=form), "duckdb") for form in ("jsonl", "tsv")),
        _row("to a report", job.but(output_format="report")),
        _row("a model", train),
        _row("a saved model", Job("classify", {"model": train, "input": job.flags["input"]})),
    ]


def _cooccurrence(size: int) -> list[Row]:
    job, top = counts_job(size), top_k_job(size)
    sets = Job("cooccur", {"min_count": 5, "measures": "none"})
    baskets = Corpus(size, "txt", style="baskets", words=6)
    lines = sets.but(input=baskets, context="basket", measures="confidence,lift")
    items = lines.but(input=baskets.but(form="items.csv"), id_column="id", item_column="item")
    sentences, documents = Corpus(size, "txt", style="prose"), Corpus(size, "txt", words=20)
    every = "relative_frequency,support,confidence,lift,pmi,npmi,ppmi,jaccard,llr"
    return [
        _row("default", job, "duckdb", "glove"),
        _row("library, tables", job, "duckdb", tool="library-tables"),
        _row("top 50", top, "duckdb"),
        _row("library, rows, top 50", top, "duckdb", tool="library-rows"),
        _row("pairs", job.but(method="pairs"), "duckdb"),
        _row("pairs, top 50", top.but(method="pairs"), "duckdb"),
        _row("4 sub-stripes", job.but(sub_stripes=4), "duckdb"),
        _row("pruned words keep places", job.but(pruned_words="keep"), "duckdb"),
        _row("rightwards", job.but(direction="right"), "duckdb"),
        _row("harmonic", job.but(weighting="harmonic"), "duckdb"),
        _row("window 15", job.but(window=15), "duckdb", "glove"),
        _row("every measure", job.but(measures=every), "duckdb"),
        _row("sentences", sets.but(input=sentences, context="sentence"), "duckdb"),
        _row("20-word documents as sets", sets.but(input=documents, context="document"), "duckdb"),
        _row("heavy-tailed baskets", lines, "duckdb"),
        _row("baskets as item rows", items, "duckdb"),
        _row("one long line", job.with_corpora(form="line.txt"), "glove"),
        _row("8-word documents", job.with_corpora(words=8), "duckdb"),
        _row("to GloVe's format", job.but(output_format="glove", weighting="harmonic"), "glove"),
        *(_row(f"to {form}", job.but(output_format=form), "duckdb") for form in ("jsonl", "tsv")),
    ]


def _word_counts(size: int) -> list[Row]:
    job = Job("wordcount", {"input": Corpus(size, "txt")})
    return [
        _row("default", job, "duckdb"),
        _row("library, tables", job, "duckdb", tool="library-tables"),
        _row("library, rows", job, "duckdb", tool="library-rows"),
        _row("bigrams", job.but(ngrams=2), "duckdb"),
    ]


def features(size: int) -> list[Row]:
    rows = [*_classification(size), *_cooccurrence(size), *_word_counts(size)]
    return [replace(row, patience=PATIENCE if size >= GB else None) for row in rows]
