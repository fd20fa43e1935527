#!/usr/bin/env bash
# Builds the four Dataflow Flex Templates, or launches one.
set -euo pipefail

usage() {
  cat >&2 <<'USAGE'
Usage: templates/flex_template.sh build
       templates/flex_template.sh run classify|train|cooccur|wordcount NAME=VALUE...

PROJECT, REGION and BUCKET (gs://NAME) must be set; for build, also REPOSITORY, a Docker
repository in Artifact Registry. TAG defaults to the time.
USAGE
  exit 2
}

[[ -n ${PROJECT:-} && -n ${REGION:-} && ${BUCKET:-} == gs://* ]] || usage
root=$(cd "$(dirname "$0")/.." && pwd)
bucket=${BUCKET%/}

build() {
  [[ -n ${REPOSITORY:-} ]] || usage
  local tag=${TAG:-$(date -u +%Y%m%d-%H%M%S)} command
  # Only what the image needs is uploaded, never data that lies in the checkout.
  context=$(mktemp -d)
  trap 'rm -r "$context"' EXIT
  tar -C "$root" --exclude __pycache__ -cf - \
    setup.py pyproject.toml README.md transforms beam_pipelines templates | tar -C "$context" -xf -
  gcloud builds submit "$context" --project "$PROJECT" --region "$REGION" \
    --config "$root/templates/cloudbuild.yaml" --substitutions "_REPOSITORY=$REPOSITORY,_TAG=$tag"
  for command in classify train cooccur wordcount; do
    gcloud dataflow flex-template build "$bucket/templates/$command.json" --project "$PROJECT" \
      --image "$REPOSITORY/beam-pipelines-$command:$tag" --sdk-language PYTHON \
      --metadata-file "$root/templates/$command/metadata.json"
  done
}

run() {
  [[ $# -gt 1 && -f $root/templates/$1/metadata.json ]] || usage
  local command=$1 parameter parameters=()
  shift
  for parameter; do
    [[ $parameter == *=* ]] || usage
    # gcloud would split a value at its commas; ^...^ names another separator.
    parameters+=(--parameters "^~|~^$parameter")
  done
  gcloud dataflow flex-template run "$command-$(date -u +%Y%m%d-%H%M%S)" \
    --project "$PROJECT" --region "$REGION" \
    --template-file-gcs-location "$bucket/templates/$command.json" \
    --temp-location "$bucket/temp" --staging-location "$bucket/staging" "${parameters[@]}"
}

case ${1:-} in
  build) build ;;
  run) run "${@:2}" ;;
  *) usage ;;
esac
