"""Multinomial Naive Bayes in Spark MLlib, in local mode on loopback."""

import os
import sys

from pyspark.ml.classification import NaiveBayes
from pyspark.ml.feature import CountVectorizer, StringIndexer
from pyspark.ml.functions import vector_to_array
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from benchmarks.peers.task import CORES, MEMORY_GIB, Task


def start() -> SparkSession:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": f"{MEMORY_GIB * 2 // 3}g",
        "spark.driver.maxResultSize": "0",
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
        "spark.local.dir": os.getcwd(),
        "spark.sql.shuffle.partitions": str(2 * CORES),
        "spark.ui.enabled": "false",
    }
    return SparkSession.builder.master(f"local[{CORES}]").config(map=settings).getOrCreate()


def read(spark: SparkSession, task: Task, path: str) -> DataFrame:
    records = spark.read.csv(path, "id STRING, label STRING, text STRING", sep="\t", quote="")
    text = sql.lower("text")
    if task.tokenizer == "whitespace":
        return records.select("id", "label", sql.split(text, " ").alias("words"))
    words = sql.regexp_extract_all(text, sql.lit(r"[\p{L}\p{M}\p{N}]+"), 0)
    return records.select("id", "label", words.alias("words"))


def main(task: Task) -> None:
    spark = start()
    train = read(spark, task, task.train)
    labels = StringIndexer(inputCol="label", outputCol="y", stringOrderType="alphabetAsc").fit(
        train
    )
    counter = CountVectorizer(inputCol="words", outputCol="features", vocabSize=1 << 30).fit(train)
    model = NaiveBayes(labelCol="y").fit(counter.transform(labels.transform(train)))

    scored = model.transform(counter.transform(read(spark, task, task.input)))
    scores = sql.sort_array(vector_to_array(scored.rawPrediction), asc=False)
    names = sql.array(*map(sql.lit, labels.labels))
    scored.select(
        "id",
        sql.array("label").alias("labels"),
        names[scored.prediction.cast("int")].alias("predicted"),
        scores[0].alias("score"),
        sql.array_max(vector_to_array(scored.probability)).alias("probability"),
        (scores[0] - scores[1]).alias("margin"),
    ).write.parquet(task.output, mode="overwrite")

    # The JVM's CPU time counts as this process's only if it is waited for.
    jvm = spark.sparkContext._gateway.proc
    spark.stop()
    jvm.stdin.close()
    jvm.wait()


if __name__ == "__main__":
    main(Task.from_arguments())
