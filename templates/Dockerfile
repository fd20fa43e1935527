# A template's launcher and its workers. The four templates differ in the last layer only.
# templates/flex_template.sh builds it, with the repository's root as the context.
ARG BEAM_VERSION=2.79.0
FROM apache/beam_python3.11_sdk:${BEAM_VERSION} AS beam
FROM gcr.io/dataflow-templates-base/python311-template-launcher-base:latest AS launcher

FROM python:3.11-slim
ARG BEAM_VERSION
COPY --from=beam /opt/apache/beam /opt/apache/beam
COPY --from=launcher /opt/google/dataflow/python_template_launcher /opt/google/dataflow/python_template_launcher

WORKDIR /template
COPY setup.py pyproject.toml README.md ./
COPY transforms transforms
COPY beam_pipelines beam_pipelines
COPY templates templates

# Numba keys its cache by processor. Without this, kernels compiled on the build machine would
# be compiled again on every worker.
ENV NUMBA_CPU_NAME=generic
ENV NUMBA_CACHE_DIR=/template/kernels

RUN python -m pip install --no-cache-dir "apache-beam==${BEAM_VERSION}" ".[dataflow]" && rm -r transforms beam_pipelines build
RUN python templates/warm_up.py

ARG COMMAND
ARG IMAGE
ENV BEAM_PIPELINES_COMMAND=${COMMAND}
ENV BEAM_PIPELINES_IMAGE=${IMAGE}
ENV FLEX_TEMPLATE_PYTHON_PY_FILE=/template/templates/main.py
# The launcher is started by its path; workers use the entry point.
ENTRYPOINT ["/opt/apache/beam/boot"]
