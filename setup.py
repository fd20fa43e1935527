"""Package metadata. Beam's --setup_file and the Flex Template image both build from this file."""

from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="beam-pipelines",
    version="0.1.0",
    description="Co-occurrence counts and linear text classification beyond memory, on Apache Beam",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.11",
    packages=find_packages(include=["beam_pipelines*", "transforms*"]),
    package_data={
        "beam_pipelines": ["py.typed", "sample/*", "**/*.jinja"],
        "transforms": ["py.typed"],
    },
    entry_points={
        "console_scripts": ["beam-pipelines-worker = beam_pipelines.engines.worker:main"]
    },
    install_requires=[
        "apache-beam>=2.77,<2.80",
        "google-auth-httplib2",
        "google-cloud-storage",
        "isal>=1.6",
        "jinja2>=3.1",
        "numba>=0.61",
        "numpy>=2",
        "pyarrow>=18",
        "rich>=13",
        "scipy>=1.11",
        "xxhash>=3",
    ],
    extras_require={
        # The gcp extra triples the time that importing Beam takes, so only Dataflow users get it.
        "dataflow": ["apache-beam[gcp]"],
        "test": ["duckdb", "hypothesis", "pandas", "pytest", "pytest-xdist", "scikit-learn"],
        "lint": ["mypy", "ruff"],
    },
)
