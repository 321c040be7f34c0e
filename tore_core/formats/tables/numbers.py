"""Rows of numbers from text, without the GIL."""

from typing import Any

import numpy as np
from numba import njit

_SEPARATOR, _LINE_END, _COMMENT, _OTHER = range(4)
_CLASSES = np.full(256, _OTHER, np.uint8)
_CLASSES[list(b" \t,;|\"'()[]\x1a")] = _SEPARATOR
_CLASSES[list(b"\r\n")] = _LINE_END
_CLASSES[list(b"#%/")] = _COMMENT
_MOST_DIGITS = 19
_TENTHS = 10.0 ** np.arange(_MOST_DIGITS + 1)
_WORDS = np.array([int.from_bytes(word) for word in (b"false", b"true", b"off", b"on")])
_QUOTE, _PLUS, _COMMA, _MINUS, _POINT, _ZERO, _E = b'"+,-.0e'
_SPACE, _HASH, _PERCENT = b" #%"


@njit(forceinline=True)
def _at(text: np.ndarray, index: int) -> Any:
    return np.int64(text[np.uint64(index)]) if index < len(text) else 10


@njit(nogil=True, cache=True)
def count_lines(text: np.ndarray) -> tuple[Any, Any]:
    """Line feeds, and carriage returns."""
    feeds = returns = np.uint32(0)
    for index in range(len(text)):
        feeds, returns = np.uint32(feeds + (text[index] == 10)), np.uint32(returns + (text[index] == 13))
    return feeds, returns


@njit(nogil=True, cache=True)
def parse_rows(text: np.ndarray, values: np.ndarray, decimal_comma: bool, remarks: bool) -> tuple[int, int, int]:
    """Fill `values`, one row of it per column. Returns the count of rows, of lines of words that were skipped, and
    where the first bad line begins, or -1. The text must end in a line break, and `values` have room for every line.
    With `remarks`, anything may follow a row's numbers.
    """
    width, rows, skipped, field, line_start = len(values), 0, 0, 0, 0
    one, ten, zero = np.uint64(1), np.uint64(10), np.uint64(_ZERO)
    at = np.uint64(0)
    while at < np.uint64(len(text)):
        # Nearly every field is digits, perhaps with a point, and one separator. Anything else goes the long way.
        first, whole = at, np.uint64(0)
        while text[at] - zero < ten:
            whole, at = whole * ten + text[at] - zero, at + one
        value, digits = float(np.int64(whole)), np.int64(at - first)
        if text[at] == _POINT and digits:
            point, fraction = at, np.uint64(0)
            at += one
            while text[at] - zero < ten:
                fraction, at = fraction * ten + text[at] - zero, at + one
            digits = max(digits, np.int64(at - point - one))
            value += np.int64(fraction) / _TENTHS[min(int(np.int64(at - point - one)), _MOST_DIGITS)]
        kind = _CLASSES[text[at]]
        unusual = kind == _OTHER or digits >= _MOST_DIGITS
        if digits and text[at] == _COMMA:
            unusual |= decimal_comma or (first > 0 and text[first - one] == _QUOTE)
        if unusual:
            value, after = _number(text, np.int64(first), decimal_comma)
            at = np.uint64(after)
            digits, kind = np.int64(at - first), _CLASSES[text[at]]
        if kind == _OTHER or (unusual and not digits) or (digits and field == width):
            end, numbers = _rest_of_line(text, np.int64(first))
            if field or numbers >= width - 1:  # a row with a fault, rather than a title or a repeated header
                return rows, skipped, line_start
            skipped, at = skipped + 1, np.uint64(end)
            continue
        if digits:
            values[np.uint64(field), np.uint64(rows)] = value
            field += 1
        if kind == _COMMENT or (remarks and field == width and kind != _LINE_END):
            end, numbers = _rest_of_line(text, np.int64(at))
            skipped, at = skipped + (field == 0 and numbers >= width - 1), np.uint64(end)
            continue
        at += one
        if kind == _LINE_END:
            if 0 < field < width:
                return rows, skipped, line_start
            rows, field, line_start = rows + (field > 0), 0, int(np.int64(at))
    return rows, skipped, -1


@njit(nogil=True, cache=True)
def blank_cells(text: np.ndarray, delimiter: int, wanted: np.ndarray) -> np.ndarray:
    """A copy of the text with spaces over each line's cells that are not `wanted`. Comment lines stay."""
    out = text.copy()
    cell, quoted, comment, fresh = 0, False, False, True
    for index, byte in enumerate(text):
        if _CLASSES[byte] == _LINE_END:
            cell, quoted, fresh = 0, False, True
            continue
        if fresh:
            comment, fresh = byte in (_HASH, _PERCENT), False
        quoted ^= byte == _QUOTE
        if byte == delimiter and not quoted:
            cell += 1
        elif not (comment or (cell < len(wanted) and wanted[cell])):
            out[index] = _SPACE
    return out


@njit(nogil=True, cache=True)
def _rest_of_line(text: np.ndarray, index: int) -> tuple[int, int]:
    """Where it ends, and how many more fields that begin with a digit it has."""
    numbers = 0
    while _CLASSES[_at(text, index)] != _LINE_END:
        numbers += _CLASSES[text[index]] == _SEPARATOR and 0 <= _at(text, index + 1) - _ZERO <= 9
        index += 1
    return index, numbers


@njit(nogil=True, cache=True)
def _number(text: np.ndarray, start: int, decimal_comma: bool) -> tuple[float, int]:
    """A number or a word for a polarity, and where it ends: at `start` if there is none."""
    byte = _at(text, start)
    negative = byte == _MINUS
    first = start + (negative or byte == _PLUS)
    whole, index = _digits(text, first)
    value, digits, byte = float(whole), index - first, _at(text, index)
    if digits > _MOST_DIGITS:
        unsigned_minus_one = digits == _MOST_DIGITS + 1 and whole == np.uint64((2**64 - 1) // 10)
        return (-1.0, index) if unsigned_minus_one else (0.0, start)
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
