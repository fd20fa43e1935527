"""A fastText classifier, with the conversion to its input format."""

import fasttext

from benchmarks.peers.labelled import read_records, splitter, write_predictions
from benchmarks.peers.task import CORES, Task

PREFIX = "__label__"
# Five passes leave it far from converged on a small set, which therefore gets more of them.
LEAST_EXAMPLES = 300_000


def main(task: Task) -> None:
    split = splitter(task)

    def spaced(text: str) -> str:
        return text.lower() if task.tokenizer == "whitespace" else " ".join(split(text.lower()))

    documents = 0
    with open("train.txt", "w", encoding="utf-8") as file:
        for _, label, text in read_records(task.train):
            file.write(f"{PREFIX}{label} {spaced(text)}\n")
            documents += 1
    model = fasttext.train_supervised(
        "train.txt",
        dim=32,
        lr=1.0,
        epoch=min(50, max(5, LEAST_EXAMPLES // documents)),
        wordNgrams=task.ngrams,
        thread=CORES,
        verbose=0,
    )
    ids, labels, texts = zip(*read_records(task.input), strict=True)
    predicted, probabilities = model.predict([spaced(text) for text in texts])
    write_predictions(
        task,
        ids,
        labels,
        predicted=[best[0].removeprefix(PREFIX) for best in predicted],
        probability=[float(best[0]) for best in probabilities],
    )


if __name__ == "__main__":
    main(Task.from_arguments())
