"""The playback clock: where a listener is in the audio that it has been sent."""

FASTEST_PLAYBACK = 1.5


class PlaybackClock:
    """Runs at one second per second, and never past the audio sent. All values are seconds."""

    def __init__(self, now: float) -> None:
        self.sent = 0.0
        self.paused = False
        self.soonest_underrun_at = now
        """The underrun time at `FASTEST_PLAYBACK`, which bounds what reports can claim. A client
        that reported everything played would otherwise always be the most urgent."""
        # The listener is at `_position` at the time `_since`, which may lie in the future.
        self._position = 0.0
        self._since = now

    def underrun_at(self, now: float) -> float:
        """When the listener runs, or ran, out of audio. A paused one may resume at any moment."""
        start = max(self._since, now) if self.paused else self._since
        return start + self.sent - self._position

    def buffered_s(self, now: float) -> float:
        return max(0.0, self.underrun_at(now) - now)

    def is_running(self, now: float) -> bool:
        return not self.paused and self.underrun_at(now) > now

    def stopped_for(self, now: float) -> float:
        return max(0.0, now - (self._since if self.paused else self.underrun_at(now)))

    def send(self, seconds: float, now: float) -> None:
        self.resume_no_earlier_than(now)
        self.sent += seconds
        self.soonest_underrun_at = max(self.soonest_underrun_at, now) + seconds / FASTEST_PLAYBACK

    def resume_no_earlier_than(self, moment: float) -> None:
        """Audio sent from here on is not played before `moment`."""
        if self.underrun_at(moment) < moment:
            self._position, self._since = self.sent, moment

    def report(self, position: float, paused: bool, now: float) -> None:
        self._position, self._since, self.paused = min(position, self.sent), now, paused

    def begin_turn(self, now: float) -> None:
        """Drop the last turn's pause and its bound: that turn may have been cut off."""
        self.soonest_underrun_at = min(self.soonest_underrun_at, now)
        if self.paused:
            self.report(self._position, paused=False, now=now)
