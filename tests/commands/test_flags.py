import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from beam_pipelines.command import load
from beam_pipelines.flags import Flag, Group, parse
from beam_pipelines.launch.options import beam_options
from beam_pipelines.shared_flags import (
    RUNNER,
    TUNING,
    check_tokenizer,
    sizing_from,
    token_group,
    tokenizer_from,
)
from transforms.blocks.errors import InputError
from transforms.text.tokenizer import Tokenizer

GROUP = Group(
    "Test",
    (
        Flag("input", "Files.", repeated=True),
        Flag("window", "Reach.", int, default=5, minimum=1, maximum=99),
        Flag("alpha", "Smoothing.", float, default=1.0),
        Flag("method", "How.", default="stripes", choices=("stripes", "pairs")),
        Flag("overwrite", "Replace.", bool),
        Flag("separator", "Between items.", default=",", keep_empty=True),
    ),
)


def flags_of(*arguments):
    return parse((GROUP, token_group(), TUNING, RUNNER), arguments)


def test_defaults_are_told_from_given_values():
    assert (flags_of().window, flags_of().input, flags_of().overwrite) == (5, (), False)
    assert not flags_of().given("window")
    assert flags_of("--window", "5").given("window")
    assert flags_of().updated(window=7).window == 7


@pytest.mark.parametrize(
    ("arguments", "value"),
    [
        (["--overwrite"], True),
        (["--overwrite=true"], True),
        (["--overwrite=False"], False),
        (["--overwrite", "false"], False),
        (["--overwrite", "--window=2"], True),
        (["--overwrite="], False),
    ],
)
def test_booleans(arguments, value):
    flags = flags_of(*arguments)
    assert (flags.overwrite, flags.rest) == (value, ())


def test_a_blank_template_field_is_not_given():
    flags = flags_of("--window=", "--input=", "--input=[]", "--method=", "--separator=")
    assert flags.values == {"separator": ""}


@given(st.lists(st.text(min_size=1), min_size=1))
def test_a_json_list_carries_any_values(paths):
    assert flags_of(f"--input={json.dumps(paths)}").input == tuple(paths)


def test_repeats_shell_globs_and_bracket_globs():
    flags = flags_of("--input", "a", "b", "--alpha", "-1", "--input=[12].tsv", '--input=[ "c"]')
    assert (flags.input, flags.alpha) == (("a", "b", "[12].tsv", "c"), -1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--window"], "--window needs a value"),
        (["--window", "--overwrite"], "--window needs a value"),
        (["--window=2.5"], "whole number, not '2.5'"),
        (["--window=0"], "at least 1"),
        (["--window=100"], "at most 99"),
        (["--alpha=nan"], "must be a number"),
        (["--method=pair"], "Did you mean pairs"),
        (["--overwrite=yes"], "true or false"),
        (['--input=["a"'], "not a valid JSON list"),
        (['--input=["a", 1]'], "list of strings"),
        (["--windw=3"], "Unknown flag --windw. Did you mean --window"),
        (["--over"], "Did you mean --overwrite"),
        (["--block-bytes", "9"], "Did you mean --block_bytes"),
        (["--temp_locaton=x"], "Did you mean --temp_location"),
        (["--zzz"], "Unknown flag --zzz. See --help"),
        (["--runner=FlinkRunner", "--windw=3"], "Did you mean --window"),
        (["--runner=FlinkRunner", "--max_bundle_sise=3"], "Did you mean --max_bundle_size"),
        (["--runner=FlinkRunner", "--over"], "Did you mean --overwrite"),
        (["--runner=Flank"], "--runner must be one of"),
        (["--direct_num_workers=many"], "invalid int value"),
        (["data.tsv"], "Unexpected argument 'data.tsv'"),
        (["-window", "3"], "Did you mean --window"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        beam_options(flags_of(*arguments))


@pytest.mark.parametrize("runner", ["DirectRunner", "FlinkRunner"])
def test_beam_and_job_server_options_pass_through(runner):
    flags = flags_of("--runner", runner, "--job_name", "j", "--max_bundle_size", "7", "--window=2")
    options = beam_options(flags).get_all_options(retain_unknown_options=True)
    assert (options["job_name"], options["max_bundle_size"]) == ("j", "7")
    assert options["runner"] == runner.replace("Direct", "FnApi")
    assert "window" not in options


def test_beams_label_is_not_silently_taken_for_a_column(caplog):
    beam_options(load("train").parse(["--label", "Category"]))
    assert "--label_column" in caplog.text


def test_a_job_server_may_know_options_that_are_not_listed():
    options = beam_options(flags_of("--runner=FlinkRunner", "--brand_new_knob=1"))
    assert options.get_all_options(retain_unknown_options=True)["brand_new_knob"] == "1"


def test_stop_words_as_an_editor_saves_them(tmp_path):
    (tmp_path / "stop.txt").write_bytes("\ufeffthe\r\n\r\n of \r\n".encode())
    flags = flags_of("--stop_words", str(tmp_path / "stop.txt"), "--ngrams=2", "--lowercase=false")
    assert tokenizer_from(flags) == Tokenizer(lowercase=False, ngrams=2, stop_words=["of", "the"])
    with pytest.raises(InputError, match=r"Cannot read --stop_words .*none"):
        tokenizer_from(flags_of("--stop_words", str(tmp_path / "none")))


def test_only_a_contradicting_token_flag_is_refused():
    stored = Tokenizer("alnum", ngrams=2)
    check_tokenizer(flags_of(), stored)
    check_tokenizer(flags_of("--tokenizer=alnum", "--lowercase"), stored)
    for flag, made_with in [
        ("--tokenizer=unicode", "--tokenizer alnum"),
        ("--token_pattern=a", "--tokenizer alnum"),
        ("--ngrams=1", "--ngrams 2"),
        ("--lowercase=false", "--lowercase=true"),
    ]:
        with pytest.raises(InputError, match=f"made with {made_with}"):
            check_tokenizer(flags_of(flag), stored)
    with pytest.raises(InputError, match="made with --token_pattern"):
        check_tokenizer(flags_of("--tokenizer=unicode"), Tokenizer(pattern="a"))


def test_workers_never_outnumber_blocks():
    assert sizing_from(flags_of(), 1000, 8, None).workers == 1
    assert sizing_from(flags_of(), 1 << 30, 8, None).workers == 8
    sizing = sizing_from(flags_of("--block_bytes=400", "--partitions=7"), 1000, 8, None)
    assert (sizing.workers, sizing.block_bytes, sizing.partitions) == (3, 400, 7)
