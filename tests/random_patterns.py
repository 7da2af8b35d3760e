"""Random patterns and texts, and what the reference engines make of them."""

import re
from bisect import bisect_left

from tokmill.pattern import compile_pattern, find_matches
from tokmill.pattern.automaton import END, START

ALPHABET = "aaabbAsSſkK1²  \n\n\r\t'-.é中_"
MARK = "¤"

_ATOMS = [*"aaabbsk1 '-.é", r"\n", r"\.", r"\s", r"\S", r"\d", r"\w", r"\W", r"\x61", r"\u00e9"]
_ATOMS += ["[ab]", "[^a]", r"[^\s1]", "[a-k]", r"[\r\n]", r"[\w-]", "[]a]", r"[^\W\d]"]
_UNICODE_ATOMS = [r"\p{L}", r"\P{Lu}", r"\p{Ll}", r"\p{N}", r"\p{Han}", r"[^\s\p{L}]", r"\h", r"\R", r"\x{4e2d}"]
_UNICODE_ATOMS += ["[a-z&&[^b]]", "[[:alpha:]]", "[[:^upper:]1]", "[^a[^b1]]", "[a-s--b]", "[ab~~bk]", r"[^\P{Lu}]"]
_REPEATS = ["?", "*", "+", "+", "??", "*?", "+?", "?+", "*+", "++", "{2}", "{1,3}", "{2,}", "{,2}", "{1,2}?", "{1,2}+"]
_REPEATS += ["{2}?"]
_ANCHORS = ["$", "$", r"\Z", r"(?!\S)", "(?=a)", "(?![ab])", r"(?=\s|$)", "(?!$)"]
_HARD_ANCHORS = ["^", r"\A", r"\b", r"\B", "(?<=a)", r"(?<!\s)", "(?=ab)", r"\1"]
_GROUPS = ["(", "(?:", "(?:", "(?i:", "(?m:", "(?x:"]


def random_pattern(random, dialect, hard=True, depth=2):
    """Without `hard`, most are inside the automaton's subset."""

    def item():
        kind = random.random()
        if kind < 0.12:
            return random.choice(_ANCHORS + _HARD_ANCHORS * hard)
        if kind < 0.3 and depth:
            atom = random.choice(_GROUPS + ["(?>"] * hard) + random_pattern(random, dialect, hard, depth - 1) + ")"
        else:
            atom = random.choice(_ATOMS + _UNICODE_ATOMS * (dialect != "python"))
        return atom + (random.choice(_REPEATS) if random.random() < 0.4 else "")

    return "|".join("".join(item() for _ in range(random.randint(1, 3))) for _ in range(random.randint(1, 3)))


def random_text(random, longest=12):
    return "".join(random.choices(ALPHABET, k=random.randint(1, longest)))


def run_automaton(automaton, text):
    """The matches, as the automaton's documentation defines them."""
    runs = automaton.classes
    columns = [*(runs[bisect_left(runs, (ord(character) + 1,)) - 1][1] for character in text), END]
    matches, start = [], 0
    while start < len(text):
        state, end = START, None
        for at in range(start, len(columns)):
            state, ends = divmod(automaton.steps[state][columns[at]], 2)
            end = at if ends else end
        matches += [(start, end)] if end else []
        start = end or start + 1
    return matches


def our_matches(pattern, text):
    """The matches by each of our engines that takes the pattern."""
    automaton = compile_pattern(pattern)
    return [list(find_matches(pattern, text)), *([run_automaton(automaton, text)] if automaton else [])]


def marked(text, matches):
    ends = [0, *(end for _, end in matches)]
    return MARK.join(text[end:start] for end, (start, _) in zip(ends, [*matches, (None, None)], strict=True))


def marked_by_onig(source, text):
    from tokenizers import Regex, normalizers

    return normalizers.Replace(Regex(source), MARK).normalize_str(text)


def pieces_by_tiktoken(source, texts):
    """With every substring in the vocabulary, each token is one match."""
    import tiktoken

    words = {bytes([byte]) for byte in range(256)}
    words |= {text[start:end].encode() for text in texts for end in range(len(text) + 1) for start in range(end)}
    ranks = {word: rank for rank, word in enumerate(sorted(words))}
    encoding = tiktoken.Encoding("probe", pat_str=source, mergeable_ranks=ranks, special_tokens={})
    return [[encoding.decode([token]) for token in encoding.encode_ordinary(text)] for text in texts]


def views(pattern, texts):
    """The reference's answer for each text, and a function that puts our matches in the same form."""
    if pattern.dialect == "onig":
        return [marked_by_onig(pattern.source, text) for text in texts], marked
    if pattern.dialect == "tiktoken":
        return pieces_by_tiktoken(pattern.source, texts), lambda text, spans: [text[a:b] for a, b in spans]
    return [[found.span() for found in re.finditer(pattern.source, text)] for text in texts], lambda _, spans: spans
