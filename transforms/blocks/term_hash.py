"""The hash by which stored results are partitioned, in plain Python."""


def term_hash(term: str) -> int:
    """`stable_hashes` for one term, without the wait for Numba."""

    def mixed(word: int) -> int:
        word = word * 0x9E3779B97F4A7C15 % 2**64
        return word ^ word >> 32

    data = term.encode(errors="surrogatepass")
    state = mixed(len(data))
    for start in range(0, len(data), 8):
        state = mixed(state ^ int.from_bytes(data[start : start + 8], "little"))
    return mixed(state)
