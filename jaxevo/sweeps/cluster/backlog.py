"""The trials that wait for a turn, and which of them to send together."""

import collections
import math

from jaxevo.sweeps.cluster.deaths import MOST_DEATHS, Death, reason_for
from jaxevo.sweeps.trial import Trial, TrialResult, grouped

# Small tasks keep workers evenly busy.
_TASKS_PER_WORKER = 4
_MOST_TRIALS_PER_SEAT = 16


class Backlog:
    """Trials in the order of their groups, after those that have had a turn."""

    def __init__(self, trials: list[Trial]) -> None:
        groups = list(grouped(trials).values())
        self._waiting = collections.deque(trial for group in groups for trial in group)
        self._group = {one.number: index for index, group in enumerate(groups) for one in group}
        self._deaths: dict[int, list[Death]] = collections.defaultdict(list)
        self._suspects: set[int] = set()

    def __len__(self) -> int:
        return len(self._waiting)

    def take(self, workers: int, seats: int) -> list[Trial]:
        """Remove a task's trials, for one of so many workers that train `seats` trials at once."""
        share = math.ceil(len(self) / (_TASKS_PER_WORKER * workers * seats))
        size, batch = seats * min(share, _MOST_TRIALS_PER_SEAT), [self._waiting.popleft()]
        while self._waiting and len(batch) < size and self._can_share(batch[0], self._waiting[0]):
            batch.append(self._waiting.popleft())
        return batch

    def _can_share(self, one: Trial, other: Trial) -> bool:
        is_suspect = one.number in self._suspects or other.number in self._suspects
        return not is_suspect and self._group[one.number] == self._group[other.number]

    def put_back(self, trials: list[Trial]) -> None:
        """Let trials go on whose turn is over. Workers that have died under them are forgiven."""
        for trial in trials:
            self._deaths.pop(trial.number, None)
        self._waiting.extendleft(reversed(trials))

    def blame(self, batch: list[Trial], deaths: list[Death]) -> list[TrialResult]:
        """Put a lost task's trials back, or return the failure of one that kills its workers."""
        for trial in batch:
            self._deaths[trial.number] += deaths
        if len(batch) == 1 and len(own := self._deaths[batch[0].number]) >= MOST_DEATHS:
            return [TrialResult(batch[0].number, reason=reason_for(own))]
        if any(len(self._deaths[trial.number]) >= MOST_DEATHS for trial in batch):
            # Any one of them may be at fault, or all of them together too large.
            self._suspects.update(trial.number for trial in batch)
            self.put_back(batch)
        else:
            self._waiting.extendleft(reversed(batch))
        return []
