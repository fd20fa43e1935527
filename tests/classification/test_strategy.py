import pytest

from tests.classification.commands import run_classify, run_train, write_tsv
from transforms import Document


@pytest.mark.parametrize(("documents", "smaller"), [(1, "partial_scores"), (300, "weights")])
def test_auto_moves_the_fewer_bytes(tmp_path, documents, smaller):
    words = " ".join(f"w{number}" for number in range(40))
    train = write_tsv(tmp_path / "train.tsv", [Document(y, [y], words) for y in "abcdefghij"])
    test = write_tsv(tmp_path / "test.tsv", [Document("1", [], words)] * documents)
    run_train(tmp_path / "model", f"--input={train}")

    def moved(strategy):
        flags = [f"--model={tmp_path / 'model'}", f"--input={test}", f"--strategy={strategy}"]
        shuffles = run_classify(tmp_path / strategy, *flags)[1]["shuffles"]
        return sum(shuffle["bytes"] for shuffle in shuffles.values())

    sizes = {strategy: moved(strategy) for strategy in ("weights", "partial_scores")}
    assert moved("auto") == sizes[smaller] == min(sizes.values()) < max(sizes.values())
