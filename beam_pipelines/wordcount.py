"""python -m beam_pipelines.wordcount: how often each term occurs."""

from typing import Any

from beam_pipelines.command import Command, Job
from beam_pipelines.flags import Flag, Flags, Group
from beam_pipelines.input_flags import input_group
from beam_pipelines.shared_flags import (
    TUNING,
    output_group,
    sized_for_terms,
    token_group,
    tokenizer_from,
)
from beam_pipelines.summary import Summary, counted

COUNTING = Group(
    "Counting",
    (
        Flag(
            "input",
            "Text: a file, a folder or a glob, local or gs://.",
            repeated=True,
            required=True,
            metavar="PATH",
        ),
        Flag("min_count", "Leave out terms that occur less often.", int, 1, minimum=1),
    ),
)


def plan(flags: Flags) -> Job:
    tokenizer = tokenizer_from(flags)

    from beam_pipelines.documents import job_over, read_documents
    from transforms.io import reading
    from transforms.io.writing import Commit
    from transforms.word_counts.counting import SCHEMA, CountBlockTerms
    from transforms.word_counts.writing import WriteWordCounts

    files = reading.find_files(flags.input)
    settings = tokenizer.to_settings() | {"min_count": flags.min_count, "input_files": len(files)}
    format_, text_bytes = flags.output_format, reading.estimated_text_bytes(files)

    def build(pipeline: Any, destination: Any, sizing: Any) -> None:
        sizing = sized_for_terms(flags, sizing, text_bytes * tokenizer.ngrams**2)
        documents, long_records = read_documents(
            pipeline, "Read", files, reading.Purpose.TEXT, flags, tokenizer, sizing
        )
        counts = documents.blocks | "Count" >> CountBlockTerms(tokenizer, sizing, long_records)
        written = counts.output | "Write" >> WriteWordCounts(destination, format_, flags.min_count)
        entries = (*documents.entries, *counts.entries, *written.entries)
        rejected = [] if documents.rejected is None else [documents.rejected]
        written.output | "Commit" >> Commit(
            destination, "word_counts", settings, SCHEMA, format_, entries, rejected
        )

    return job_over(files, flags, build, settings)


def summarize(manifest: dict[str, Any]) -> Summary:
    totals = manifest["totals"]
    documents = counted(totals.get("text records", 0), "document")
    read = f"{documents} in {counted(manifest['settings']['input_files'], 'file')}"
    tokens, terms = counted(totals.get("tokens", 0), "token"), totals.get("terms", 0)
    lines = [f"Counted {tokens} of {counted(terms, 'distinct term')}."]
    if manifest["rows"] < terms:
        lines.append(f"Wrote the {manifest['rows']:,} that reach --min_count.")
    return Summary(read, lines)


COMMAND = Command(
    "wordcount",
    "Count how often each term occurs.",
    ("--input corpus.txt --output out", "--input 'books/*.txt.gz' --output out --ngrams 2"),
    (COUNTING, output_group(), token_group(), input_group(), TUNING),
    plan,
    summarize,
)

if __name__ == "__main__":
    COMMAND.main()
