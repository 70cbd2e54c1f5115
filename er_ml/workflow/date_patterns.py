"""Java-style date patterns, such as `yyyy-MM-dd'T'HH:mm:ss`, as DuckDB's strptime formats."""

lazy from babel.dates import tokenize_pattern

MAX_LENGTH = 100

CODES = {
    letters: code
    for code, spellings in {
        "%Y": "y yyyy u uuuu",
        "%y": "yy uu",
        "%m": "M MM",
        "%b": "MMM",
        "%B": "MMMM",
        "%d": "d dd",
        "%a": "E EE EEE",
        "%A": "EEEE",
        "%H": "H HH",
        "%I": "h hh",
        "%p": "a",
        "%M": "m mm",
        "%S": "s ss",
        "%g": "S SS SSS",
        "%f": "SSSS SSSSS SSSSSS",
        "%n": "SSSSSSS SSSSSSSS SSSSSSSSS",
        "%z": "X XX XXX x xx xxx Z ZZ ZZZ",
    }.items()
    for letters in spellings.split()
}


def strptime_format(pattern: str) -> str:
    """Raises ValueError for a pattern that cannot be used, or that would misread dates."""
    if len(pattern) > MAX_LENGTH:
        raise ValueError(f"a date pattern has at most {MAX_LENGTH} characters")
    if not pattern.isprintable():
        raise ValueError(f"{pattern!r} holds a character that cannot be printed")
    if pattern.count("'") % 2:
        raise ValueError(f"{pattern!r} has a quote that is never closed")
    if "%" in pattern:
        raise ValueError(f"{pattern!r} should be a Java-style pattern, such as yyyy-MM-dd")
    parts = [
        token if isinstance(token, str) else _code(token[0] * token[1], pattern)
        for _, token in tokenize_pattern(pattern)
    ]
    if fault := _fault(set(parts)):
        raise ValueError(f"{pattern!r} {fault}")
    return "".join(parts)


def _code(letters: str, pattern: str) -> str:
    if letters not in CODES:
        raise ValueError(
            f"{letters!r} in {pattern!r} is not supported; use yyyy, yy, MM, MMM, MMMM, dd, EEE, "
            "HH, hh, a, mm, ss, SSS and XXX, and put other letters in single quotes"
        )
    return CODES[letters]


def _fault(codes: set[str]) -> str | None:
    if codes.isdisjoint({"%Y", "%y"}):
        return "has no year (yyyy)"
    if "%M" in codes and codes.isdisjoint({"%H", "%I"}):
        return "has minutes (mm) but no hours; the month is MM"
    if ("%I" in codes) != ("%p" in codes):
        return "needs hh and a together; the 24-hour clock is HH"
    return None
