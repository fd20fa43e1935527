"""Word counts, co-occurrence and Naive Bayes in DuckDB SQL."""

import duckdb

from benchmarks.peers.task import CORES, MEMORY_GIB, Task, files_of

MEASURES = {
    "relative_frequency": "count / n_a",  # In windows.
    "support": "count / n",
    "confidence": "count / n_a",
    "lift": "count * n / (n_a * n_b)",
    "pmi": "log2(count * n / (n_a * n_b))",
    "npmi": "if(count = n, 1, log2(count * n / (n_a * n_b)) / -log2(count / n))",
    "ppmi": "greatest(0, log2(count * n / (n_a * n_b)))",
    "jaccard": "count / (n_a + n_b - count)",
    "llr": """2 * (g(count, n_a * n_b / n) + g(n_a - count, n_a * (n - n_b) / n)
        + g(n_b - count, (n - n_a) * n_b / n)
        + g(n - n_a - n_b + count, (n - n_a) * (n - n_b) / n))""",
}


def records(path: str) -> str:
    files = files_of(path)
    if path.endswith("parquet"):
        return f"read_parquet({files})"
    columns = "columns={id: 'VARCHAR', label: 'VARCHAR', text: 'VARCHAR'}"
    if path.endswith("jsonl"):
        return f"read_json({files}, format='newline_delimited', {columns})"
    if path.endswith("csv"):
        return f"read_csv({files}, header=true, all_varchar=true)"
    plain = "header=false, quote='', escape='', auto_detect=false"
    if ".txt" in path:
        return f"read_csv({files}, delim='\x01', {plain}, columns={{text: 'VARCHAR'}})"
    return f"read_csv({files}, delim='\t', {plain}, {columns})"


def tokens(task: Task, text: str = "text") -> str:
    """A list of terms. Splitting leaves empty strings, which callers drop."""
    if task.context == "basket":
        return f"string_split({text}, ',')"
    text = f"lower({text})" if task.lowercase else text
    if task.token_pattern:
        return f"regexp_extract_all({text}, '{task.token_pattern}')"
    if task.tokenizer == "unicode":
        return rf"regexp_extract_all({text}, '[\pL\pM\pN]+')"
    if task.tokenizer == "alnum":
        text = f"regexp_replace({text}, '[^A-Za-z0-9_ ]', '', 'g')"
    return f"string_split({text}, ' ')"


def terms(task: Task, path: str, columns: str) -> str:
    """One row per term occurrence, with `columns` of its record."""
    source = f"(SELECT *, {tokens(task)} AS words FROM {records(path)})"
    grams = "words"
    if task.ngrams == 2:
        grams += " || list_transform(words[2:], lambda word, i: words[i] || ' ' || word)"
    return f"(FROM (SELECT {columns} unnest({grams}) AS term FROM {source}) WHERE term <> '')"


def wordcount(db: duckdb.DuckDBPyConnection, task: Task) -> str:
    return f"""SELECT term, count(*) AS count FROM {terms(task, task.input, "")}
        GROUP BY term HAVING count(*) >= {task.min_count}"""


def classify(db: duckdb.DuckDBPyConnection, task: Task) -> str:
    """One weight column per label: a token then costs one probe and one row of sums."""
    db.execute(f"""CREATE TABLE labels AS SELECT label, count(*) AS documents
        FROM {records(task.train)} GROUP BY label""")
    labels, documents = zip(*db.sql("FROM labels ORDER BY label").fetchall(), strict=True)
    db.execute(f"CREATE TYPE label_type AS ENUM {labels}")
    db.execute(f"""CREATE TABLE counts AS SELECT term, y, count(*) AS n
        FROM {terms(task, task.train, "enum_code(label::label_type) AS y,")} GROUP BY ALL""")
    ys = range(len(labels))
    counts = [f"coalesce(sum(n) FILTER (y = {y}), 0)" for y in ys]
    sizes = [n for _, n in db.sql("SELECT y, sum(n) FROM counts GROUP BY y ORDER BY y").fetchall()]
    biases, sign = [f"ln({n} / {sum(documents)})" for n in documents], ""
    if task.algorithm == "complement":
        counts = [f"sum(n) - {count}" for count in counts]
        sizes, biases, sign = [sum(sizes) - size for size in sizes], ["0"] * len(labels), "-"
    logs = ", ".join(f"ln(1 + {counts[y]}) AS w{y}" for y in ys)
    db.execute(f"CREATE TABLE weights AS SELECT term, {logs} FROM counts GROUP BY term")
    vocabulary = len(db.table("weights"))
    sums = ", ".join(
        f"{biases[y]} + {sign}(coalesce(sum(w{y}), 0) - count(w0) * ln({sizes[y] + vocabulary}))"
        for y in ys
    )
    return f"""
        WITH scored AS (
            SELECT id, any_value(label) AS label, count(w0) AS known_terms, [{sums}] AS scores
            FROM {terms(task, task.input, "id, label,")} LEFT JOIN weights USING (term) GROUP BY id
        ), best AS (SELECT *, list_max(scores) AS score FROM scored)
        SELECT id, [label] AS labels, {list(labels)}[list_position(scores, score)] AS predicted,
            score, 1 / list_sum(list_transform(scores, lambda s: exp(s - score))) AS probability,
            score - list_reverse_sort(scores)[2] AS margin, known_terms
        FROM best"""


def contexts(task: Task) -> str:
    """One list of terms per context."""
    source = records(task.input)
    if task.item_column:
        return f"(SELECT list({task.item_column}) AS words FROM {source} GROUP BY {task.id_column})"
    if task.context == "sentence":
        source = rf"(SELECT unnest(regexp_split_to_array(text, '[.!?]\s')) AS text FROM {source})"
    words = f"list_distinct({tokens(task)})" if task.context == "basket" else tokens(task)
    return f"(SELECT {words} AS words FROM {source})"


def id_lists(task: Task, source: str) -> str:
    """Each context's terms as ids; NULL stands for a pruned word that keeps its place."""
    in_order = task.context == "window"
    join = "LEFT JOIN" if in_order and task.pruned_words == "keep" else "JOIN"
    # Sorting packed integers is quicker than list(id ORDER BY place).
    ordered = """list_transform(list_sort(list((place << 32) | coalesce(id + 1, 0))),
        lambda packed: nullif(packed & 4294967295, 0)::INTEGER - 1)"""
    return f"""SELECT {ordered if in_order else "list_distinct(list(id))"} AS ids FROM (
            SELECT context, unnest(words) AS term, generate_subscripts(words, 1) AS place
            FROM (SELECT row_number() OVER () AS context, words FROM {source})
        ) {join} vocabulary USING (term) WHERE term <> '' GROUP BY context"""


def cooccur(db: duckdb.DuckDBPyConnection, task: Task) -> str:
    """Counts pairs of integer ids, one triangle only, and puts the terms back at the end."""
    source = contexts(task)
    if task.item_column:
        db.execute(f"CREATE TABLE baskets AS SELECT list_distinct(words) AS words FROM {source}")
        source = "baskets"
    db.execute(f"""CREATE TABLE vocabulary AS
        SELECT (row_number() OVER (ORDER BY count(*) DESC) - 1)::INTEGER AS id, term, count(*) AS n
        FROM (SELECT unnest(words) AS term FROM {source}) WHERE term <> ''
        GROUP BY term HAVING count(*) >= {task.min_count}""")
    db.execute(f"CREATE TABLE contexts AS {id_lists(task, source)}")
    if task.context == "window":
        pairs = " UNION ALL ".join(
            f"""SELECT unnest(ids[:-{d + 1}]) AS a, unnest(ids[{d + 1}:]) AS b, 1 / {d} AS weight
            FROM contexts"""
            for d in range(1, task.window + 1)
        )
    else:
        pairs = """SELECT a, unnest(ids[i + 1:]) AS b
            FROM (SELECT ids, unnest(ids) AS a, generate_subscripts(ids, 1) AS i FROM contexts)"""
    both = task.direction == "both"
    first, second = ("least(a, b)", "greatest(a, b)") if both else ("a", "b")
    amount = "sum(weight)" if task.weighting == "harmonic" else "count(*)"
    half = f"""SELECT {first} AS a, {second} AS b, {amount} AS count FROM ({pairs})
        WHERE a IS NOT NULL AND b IS NOT NULL GROUP BY 1, 2"""
    cells = "half"
    if both:
        cells = """(SELECT a, b, if(a = b, 2 * count, count) AS count FROM half
            UNION ALL SELECT b, a, count FROM half WHERE a <> b)"""
    return f"""WITH half AS MATERIALIZED ({half})
        SELECT x.term, y.term AS neighbor, cells.* EXCLUDE (a, b)
        FROM {measured(db, task, cells)} cells
        JOIN vocabulary x ON x.id = a JOIN vocabulary y ON y.id = b"""


def measured(db: duckdb.DuckDBPyConnection, task: Task, cells: str) -> str:
    if task.measures == "none":
        return cells
    db.execute("CREATE MACRO g(seen, expected) AS if(seen > 0, seen * ln(seen / expected), 0)")
    row_sums = f"(SELECT a AS id, sum(count)::DOUBLE AS n FROM {cells} GROUP BY a)"
    if task.context == "window":  # Only symmetric matrices: column sums equal row sums.
        margins, total = "row_sums", "(SELECT sum(n) AS n FROM row_sums)"
    else:  # Only baskets, where the vocabulary counts contexts.
        margins = "(SELECT id, n::DOUBLE AS n FROM vocabulary)"
        baskets = "baskets" if task.item_column else records(task.input)
        total = f"(SELECT count(*)::DOUBLE AS n FROM {baskets})"
    joined = f"""WITH row_sums AS {row_sums}
        SELECT a, b, count, p.n AS n_a, q.n AS n_b, total.n
        FROM {cells} JOIN {margins} p ON p.id = a JOIN {margins} q ON q.id = b, {total} total
        WHERE count >= {task.min_pair_count}"""
    if task.top_k:
        rank = f"if(count * n < n_a * n_b, -1, 1) * {MEASURES['llr']}"
        joined = f"""SELECT a, unnest(max_by({{b: b, count: count, n_a: n_a, n_b: n_b, n: n}},
            {rank}, {task.top_k}), recursive := true)
            FROM ({joined}) GROUP BY a"""
    columns = ", ".join(f"{MEASURES[name]} AS {name}" for name in task.measures.split(","))
    return f"(SELECT a, b, count, {columns} FROM ({joined}))"


def main(task: Task) -> None:
    db = duckdb.connect(
        config={
            "threads": CORES,
            "memory_limit": f"{MEMORY_GIB}GiB",
            "preserve_insertion_order": False,
            "autoinstall_known_extensions": False,
        }
    )
    query = {"wordcount": wordcount, "classify": classify, "cooccur": cooccur}[task.command]
    options = {
        "parquet": "parquet, DICTIONARY_SIZE_LIMIT 0",  # A third quicker than with dictionaries.
        "jsonl": "json",
        "tsv": "csv, DELIMITER '\t'",
    }
    db.execute(f"""COPY ({query(db, task)}) TO '{task.result_file}'
        (FORMAT {options[task.output_format]})""")


if __name__ == "__main__":
    main(Task.from_arguments())
