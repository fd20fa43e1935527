"""Beam's options: passing on the real ones, and refusing the misspelt."""

import argparse
import difflib
import logging
from collections.abc import Iterable, Sequence
from typing import NoReturn

from apache_beam.options import pipeline_options
from apache_beam.options.pipeline_options import PipelineOptions

from beam_pipelines.flags import Flags, did_you_mean
from transforms.blocks.errors import InputError

_LOG = logging.getLogger(__name__)

_OTHER_RUNNERS = ("flink", "spark", "dataflow", "prism", "portable")
_RUNNER_NAMES = [f"{name.title()}Runner" for name in ("direct", *_OTHER_RUNNERS)]

# Beam's Python SDK learns these from a running job server. They are listed so that they are not
# taken for misspellings, and so that one command line serves every runner.
_JOB_SERVER_OPTIONS = frozenset(
    """
    allow_non_restored_state attached_mode auto_balance_write_files_sharding_enabled
    auto_watermark_interval batch_interval_millis bundle_size cache_disabled checkpoint_dir
    checkpoint_duration_millis checkpoint_timeout_millis checkpointing_interval checkpointing_mode
    disable_metrics enable_spark_metric_sinks enable_stable_input_drain
    environment_expiration_millis execution_mode_for_batch execution_retry_delay
    externalized_checkpoints_enabled fail_on_checkpointing_errors faster_copy
    file_input_split_max_size_m_b finish_bundle_before_checkpointing flink_conf_dir
    force_slot_sharing_group force_unaligned_checkpoint_enabled job_check_interval_in_secs
    latency_tracking_interval load_balance_bundles max_bundle_size max_bundle_time_mills
    max_records_per_batch min_pause_between_checkpoints min_read_time_millis
    num_concurrent_checkpoints number_of_execution_retries object_reuse operator_chaining
    prefer_group_by_key_to_handle_huge_values read_time_percentage report_checkpoint_duration
    retain_docker_containers retain_externalized_checkpoints_on_cancellation savepoint_path
    shutdown_sources_after_idle_ms spark_master state_backend state_backend_storage_path
    storage_level unaligned_checkpoint_enabled use_data_stream_for_batch
    """.split()  # noqa: SIM905
)


def beam_options(flags: Flags) -> PipelineOptions:
    """The options in what the command's own flags left over."""
    known_runner = flags.is_local or flags.runner_name in _OTHER_RUNNERS
    if not known_runner and "." not in flags.runner:
        raise InputError(
            f"--runner must be one of {', '.join(_RUNNER_NAMES)}, not {flags.runner!r}."
        )
    if flags.rest:
        _check(flags)
    runner = "FnApiRunner" if flags.is_local else flags.runner
    return PipelineOptions([*flags.rest, f"--runner={runner}"])


class _Parser(pipeline_options._BeamArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}.")


def _check(flags: Flags) -> None:
    parser = _Parser(allow_abbrev=False, add_help=False, conflict_handler="resolve")
    for options in PipelineOptions.__subclasses__():
        options._add_argparse_args(parser)
    beam_names = [name[2:] for name in parser._option_string_actions if name.startswith("--")]
    others = [*sorted(_JOB_SERVER_OPTIONS), *beam_names]
    known, unknown = argparse.ArgumentParser.parse_known_args(parser, flags.rest)
    if known.labels and "label_column" in flags.declared and not flags.on_dataflow:
        _LOG.warning("--label only tags a Dataflow job. A column is named by --label_column.")
    for name in _names_in(unknown, flags):
        if name in _JOB_SERVER_OPTIONS:
            continue
        # A job server may have options that are not listed here; only near misses are refused.
        near = difflib.get_close_matches(name, [*flags.declared, *others], cutoff=0.8)
        abbreviated = any(own.startswith(name) for own in flags.declared)
        if flags.is_local or near or abbreviated:
            raise InputError(f"Unknown flag --{name}.{_suggestion(name, flags.declared, others)}")


def _names_in(unknown: Sequence[str], flags: Flags) -> Iterable[str]:
    takes_value = False
    for argument in unknown:
        if argument.startswith("--"):
            name, equals, _ = argument[2:].partition("=")
            takes_value = not equals
            yield name
        elif takes_value:
            takes_value = False
        else:
            hint = did_you_mean(argument.lstrip("-"), flags.declared, "--")
            raise InputError(f"Unexpected argument {argument!r}: flags are --name value.{hint}")


def _suggestion(name: str, own: Iterable[str], others: list[str]) -> str:
    own = list(own)
    if difflib.get_close_matches(name, others, cutoff=0.85):
        return did_you_mean(name, own + others, "--")
    return did_you_mean(name, own, "--") or " See --help."
