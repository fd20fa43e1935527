"""`beam-pipelines-worker`: the Python process that Flink or Spark starts beside each of its own.

It does the part of Beam's container boot program that an installed package needs: it asks the
engine for the job's options and endpoints, and runs Beam's worker. It installs nothing.
"""

import argparse
import gc
import os

from beam_pipelines.engines.storage import skip_credentials_for_emulator
from beam_pipelines.launch import process


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--id", required=True)
    parser.add_argument("--provision_endpoint", required=True)
    flags, _ = parser.parse_known_args()

    # Flink starts a worker for nearly every stage, so its start-up time counts.
    gc.disable()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    import grpc
    from apache_beam.portability.api import beam_provision_api_pb2, beam_provision_api_pb2_grpc
    from apache_beam.runners.worker import sdk_worker_main
    from google.protobuf import json_format, text_format

    from beam_pipelines.launch import shortcuts

    process.imports_done()
    skip_credentials_for_emulator()

    with grpc.insecure_channel(flags.provision_endpoint) as channel:
        request = beam_provision_api_pb2.GetProvisionInfoRequest()
        service = beam_provision_api_pb2_grpc.ProvisionServiceStub(channel)
        info = service.GetProvisionInfo(request, metadata=[("worker_id", flags.id)]).info
    os.environ.update(
        WORKER_ID=flags.id,
        PIPELINE_OPTIONS=json_format.MessageToJson(info.pipeline_options),
        CONTROL_API_SERVICE_DESCRIPTOR=text_format.MessageToString(info.control_endpoint),
        LOGGING_API_SERVICE_DESCRIPTOR=text_format.MessageToString(info.logging_endpoint),
        RUNNER_CAPABILITIES=" ".join(info.runner_capabilities),
    )
    with shortcuts.prompt_bundle_ends():
        sdk_worker_main.main([])
