"""Cloud Storage's emulator."""

import os


def skip_credentials_for_emulator() -> None:
    """With STORAGE_EMULATOR_HOST set, Beam would still search for credentials for half a minute."""
    if os.environ.get("STORAGE_EMULATOR_HOST"):
        from apache_beam.internal.gcp import auth

        auth._Credentials._credentials_init = True
