"""Rows of numbers from and to text, without the GIL."""

import numpy as np
from numba import njit

_SEPARATOR, _LINE_END, _COMMENT, _OTHER = range(4)
_CLASSES = np.full(256, _OTHER, np.uint8)
_CLASSES[list(b" \t,;|\"'()[]\x1a\xc2\xa0")] = _SEPARATOR  # the last two make a no-break space
_CLASSES[list(b"\r\n")] = _LINE_END
_CLASSES[list(b"#%/")] = _COMMENT
_MOST_DIGITS = 19
_TENTHS = 10.0 ** np.arange(_MOST_DIGITS + 1)
_WORDS = np.array([int.from_bytes(word) for word in (b"false", b"true", b"off", b"on")])
_QUOTE, _PLUS, _COMMA, _MINUS, _POINT, _ZERO, _E = b'"+,-.0e'


@njit(forceinline=True)
def _at(text: np.ndarray, index: int) -> int:
    return np.int64(text[np.uint64(index)]) if index < len(text) else 10


@njit(nogil=True, cache=True)
def parse_rows(text: np.ndarray, width: int, decimal_comma: bool) -> tuple[np.ndarray, int, int]:
    """The columns as float64, how many lines of words were skipped, and where the first bad line begins, or -1."""
    lines = 1
    for index in range(len(text)):
        lines += (text[index] == 10) | (text[index] == 13)
    values = np.empty((width, min(lines, len(text) // (2 * width - 1) + 1) + 1))
    rows = skipped = field = index = line_start = 0
    while index <= len(text):
        byte = _at(text, index)
        kind = _CLASSES[np.uint64(byte)]
        if kind == _SEPARATOR:
            index += 1
        elif kind == _LINE_END:
            if 0 < field < width:
                return values[:, :rows], skipped, line_start
            rows += field > 0
            index += 1
            field, line_start = 0, index
        else:
            value, after = (np.nan, index) if kind == _COMMENT else _number(text, index, decimal_comma)
            if after > index and _CLASSES[np.uint64(_at(text, after))] != _OTHER and field < width:
                values[np.uint64(field), np.uint64(rows)] = value
                field, index = field + 1, after
                continue
            numbers = 0
            while _CLASSES[np.uint64(_at(text, index))] != _LINE_END:
                numbers += _CLASSES[text[index]] == _SEPARATOR and 0 <= _at(text, index + 1) - _ZERO <= 9
                index += 1
            if kind != _COMMENT:
                if field or numbers >= width - 1:  # a row with a fault, rather than a title or a repeated header
                    return values[:, :rows], skipped, line_start
                skipped += 1
    return values[:, :rows], skipped, -1


@njit(forceinline=True)
def _number(text: np.ndarray, start: int, decimal_comma: bool) -> tuple[float, int]:
    """A number or a word for a polarity, and where it ends: at `start` if there is none."""
    byte = _at(text, start)
    negative = byte == _MINUS
    first = start + (negative or byte == _PLUS)
    whole, index = _digits(text, first)
    value, digits, byte = float(whole), index - first, _at(text, index)
    if digits > _MOST_DIGITS:
        return 0.0, start
    if byte == _POINT or (byte == _COMMA and (decimal_comma or (start > 0 and text[start - 1] == _QUOTE))):
        first = index + 1
        fraction, index = _digits(text, first)
        value += fraction / _TENTHS[min(index - first, _MOST_DIGITS)]
        digits, byte = digits + index - first, _at(text, index)
        if byte == _COMMA and (decimal_comma or text[first - 1] == _COMMA):
            return 0.0, start  # grouped digits
    if not digits:
        return _word(text, start)
    if byte | 32 == _E:
        sign = _at(text, index + 1)
        first = index + 1 + ((sign == _MINUS) | (sign == _PLUS))
        exponent, index = _digits(text, first)
        if index == first or exponent > 300:
            return 0.0, start
        value = value / 10.0**exponent if sign == _MINUS else value * 10.0**exponent
        if abs(value - np.rint(value)) < 1e-15 * value:  # 1.33e+02 is a whole pixel
            value = np.rint(value)
    return -value if negative else value, index


@njit(forceinline=True)
def _digits(text: np.ndarray, first: int) -> tuple[np.uint64, int]:
    """The value of a run of digits, or of as many as fit, and where the run ends."""
    value, index = np.uint64(0), first
    while True:
        digit = np.uint64(_at(text, index) - _ZERO)
        if digit > np.uint64(9):
            return value, index
        if index - first < _MOST_DIGITS:
            value = value * np.uint64(10) + digit
        index += 1


@njit(forceinline=True)
def _word(text: np.ndarray, start: int) -> tuple[float, int]:
    index, letters = start, 0
    while _CLASSES[np.uint64(_at(text, index))] == _OTHER and index - start < 6:
        letters = letters << 8 | _at(text, index) | 32
        index += 1
    for which in range(len(_WORDS)):
        if letters == _WORDS[which]:
            return float(which & 1), index
    return 0.0, start


@njit(nogil=True, cache=True)
def format_rows(rows: np.ndarray) -> np.ndarray:
    """Whole numbers as lines of CSV. The text is built from its end, the order in which digits come."""
    text = np.empty(rows.size * 21, np.uint8)
    index = len(text)
    for row in range(len(rows) - 1, -1, -1):
        for column in range(rows.shape[1] - 1, -1, -1):
            index -= 1
            text[index] = 10 if column == rows.shape[1] - 1 else _COMMA
            rest = np.uint64(abs(rows[row, column]))
            while True:
                index -= 1
                text[index] = np.uint64(_ZERO) + rest % np.uint64(10)
                rest //= np.uint64(10)
                if not rest:
                    break
            if rows[row, column] < 0:
                index -= 1
                text[index] = _MINUS
    return text[index:]
