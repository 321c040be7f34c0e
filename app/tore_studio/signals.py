"""The signals on which the window and the commands end."""

import signal


def ending_signals() -> list[signal.Signals]:
    """Those that ask this process to end. A hang-up that it was told to ignore, as by `nohup`, is left out."""
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    return [number for number in numbers if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN]
