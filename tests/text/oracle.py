"""The tokenizers' definitions in plain Python."""

import re
import unicodedata
from itertools import groupby

UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff\u3021-\u3029\u3038-\u303b\u31f0-\u31ff"
    "\ua9e0-\ua9ff\uaa60-\uaa7f\U0001aff0-\U0001b16f]"
)


def _kind(character):
    if unicodedata.category(character)[0] not in "LMN":
        return None
    return "unspaced" if UNSPACED.match(character) else "spaced"


def tokens(text, split="unicode", lowercase=True):
    if split == "unicode":
        text = unicodedata.normalize("NFC", text)
    if lowercase:
        text = text.lower()
    if split != "unicode":
        words = re.split("[ \t\n\r\v\f]", text)
        if split == "alnum":
            words = [re.sub("[^A-Za-z0-9_]", "", word) for word in words]
        return [word for word in words if word]
    found = []
    for kind, characters in groupby(text, _kind):
        run = "".join(characters)
        if kind == "unspaced" and len(run) > 1:
            found += [run[i : i + 2] for i in range(len(run) - 1)]
        elif kind:
            found.append(run)
    return found


def ngrams(words, longest):
    return [
        " ".join(words[first : first + n])
        for first in range(len(words))
        for n in range(1, longest + 1)
        if first + n <= len(words)
    ]
