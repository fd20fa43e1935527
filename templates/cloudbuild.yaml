# Builds and pushes the image once for each command, in one step so that they share their layers.
steps:
  - name: gcr.io/cloud-builders/docker
    entrypoint: bash
    args:
      - -ec
      - |
        for command in classify train cooccur wordcount; do
          image="${_REPOSITORY}/beam-pipelines-$$command:${_TAG}"
          docker build --file templates/Dockerfile --tag "$$image" \
            --build-arg "COMMAND=$$command" --build-arg "IMAGE=$$image" .
          docker push "$$image"
        done
timeout: 1800s
